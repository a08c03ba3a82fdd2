# The example grid of github.com/KhoiDOO/tvlars: TVLARS at three rates and six speeds of decay.
# 18 runs, not yet made at full length. That page publishes no accuracies to compare with.
#
#   tarmill sweep sweeps/large-batch.yaml data.train=SHARDS --ranks 4
recipe: ../recipes/large-batch-cifar10.yaml
set:
  optimizer: {name: tvlars, weight_decay: 5e-4, clip_norm: null}
  schedule: {name: none}
vary:
  schedule.lr: [1, 2, 3]
  optimizer.lambda: [1e-6, 1e-5, 1e-4, 1e-3, 5e-3, 1e-2]
