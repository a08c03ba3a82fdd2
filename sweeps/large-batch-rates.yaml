# Each large-batch optimizer at several learning rates, with the `tiny` model so that it runs on a
# CPU. docs/methods.md has the results.
#
#   tarmill sweep sweeps/large-batch-rates.yaml data.train=SHARDS
recipe: ../recipes/large-batch-cifar10.yaml
set:
  model.name: tiny
  batch.global: 2048
  length: 15ep
  every: {eval: never}
  schedule: {name: lars-warm, warmup: 3ep}
grids:
  - name: sgd
    set: {optimizer.name: sgd}
    vary: {schedule.lr: [0.03, 0.1, 0.3, 1]}
  - name: lars
    set: {optimizer.name: lars}
    vary: {schedule.lr: [0.1, 0.3, 1, 3]}
  - name: tvlars
    set: {optimizer.name: tvlars, optimizer.lambda: 0.02, schedule: {name: none}}
    vary: {schedule.lr: [1, 3, 10, 30]}
  - name: lamb
    set: {optimizer.name: lamb}
    vary: {schedule.lr: [0.001, 0.003, 0.01, 0.03]}
