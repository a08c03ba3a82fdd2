# A small net on CIFAR-10, on a laptop. The net and the method follow Keller Jordan's airbench
# ("94% on CIFAR-10 in 3.29 Seconds on a Single GPU", 2024). Our target is 89% top-1 on a copy of the
# dataset as JPEG files, in 40 CPU-minutes with bf16. We have reached it: see docs/performance.md.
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
