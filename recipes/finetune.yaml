# Trains a new head on a pretrained model, from a few hundred images. See docs/fine-tuning.md.
# With more images, train every layer: model.freeze=none schedule.lr=1e-4.
# The model's name and its preprocessing come from the weights, if those say.
#
#   tarmill train recipes/finetune.yaml data.train=SHARDS model.weights=hf://timm/resnet18.a1_in1k
run: runs/finetune
length: 8ep
augment:
  train: [{random_resized_crop: {size: 224, scale: [0.5, 1]}}, flip]
model: {freeze: backbone}
batch: {micro: 32}
optimizer: {name: adamw, weight_decay: 0.01}
schedule: {name: cosine, lr: 0.01, warmup: 0.5ep}
every: {eval: 2ep}
