# A small net on CIFAR-10, in minutes on a laptop. The net and the method are those of Keller Jordan's
# airbench ("94% on CIFAR-10 in 3.29 Seconds on a Single GPU", 2024), narrowed for a CPU.
# The rates were chosen on a hold-out of the training set. docs/performance.md has our result.
#
#   tarmill train recipes/cifar10-fast.yaml data.train=SHARDS
run: runs/cifar10-fast
length: 10ep
precision: fast
augment:
  train: [{random_crop: {size: 32, padding: 2, padding_mode: reflect}}, flip]
  val: []
  normalize: {mean: [0.4914, 0.4822, 0.4465], std: [0.247, 0.243, 0.262]}
model: {name: airbench_wide}
batch: {micro: 125, global: 250}
objective: {name: erm, label_smoothing: 0.2}
optimizer:
  name: muon
  momentum: 0.6
  adamw_lr_scale: 0.04
  weight_decay: 0.04
  no_decay_1d: true
  clip_norm: null
schedule: {name: linear, lr: 0.1}
every: {eval: 1ep}
