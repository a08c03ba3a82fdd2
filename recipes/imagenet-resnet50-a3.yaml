# ResNet-50 by procedure A3 of Wightman et al., "ResNet strikes back: An improved training procedure
# in timm" (2021). The target is the paper's 78.1% top-1.
# We have not reproduced the result: we have run this recipe only for single steps.
#
#   tarmill train recipes/imagenet-resnet50-a3.yaml data.train=SHARDS
run: runs/resnet50-a3
length: 100ep
augment:
  train:
    - random_resized_crop: {size: 160, interpolation: [bilinear, bicubic]}
    - flip
    - timm_rand_augment: {config: rand-m6-mstd0.5-inc1, interpolation: random}
  val: [{resize: {size: 235, interpolation: bicubic}}, {center_crop: {size: 224}}]
  mix: [{mixup: {alpha: 0.1}}, {cutmix: {alpha: 1}}]
model: {name: resnet50, zero_init_residual: true}
batch: {micro: 512, global: 2048}
objective: {name: bce, target_threshold: 0.2}
optimizer: {name: lamb, variant: timm, weight_decay: 0.02, no_decay_1d: true, clip_norm: 1}
schedule: {name: cosine, lr: 8e-3, warmup: 5ep, end_lr: 1e-6}
every: {eval: 5ep}
