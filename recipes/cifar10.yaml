# ResNet-20 on CIFAR-10, with the schedule of He et al. (2016), who report 91.25% top-1.
# We have not trained this recipe to its full length.
#
#   tarmill train recipes/cifar10.yaml data.train=SHARDS --ranks 2
length: 8_192_000 # 64,000 steps
augment:
  train: [{random_crop: {size: 32, padding: 4}}, flip]
  val: []
  normalize: {mean: [0.4914, 0.4822, 0.4465], std: [0.2023, 0.1994, 0.2010]}
model: {name: resnet20}
batch: {micro: 64, global: 128}
optimizer: {name: sgd, momentum: 0.9, weight_decay: 1e-4}
schedule:
  name: steps
  points: [[0, 0.1], [4_096_000, 0.01], [6_144_000, 0.001]]
every: {eval: 1ep}
