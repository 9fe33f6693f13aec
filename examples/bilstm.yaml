# The EfficientNet and Bi-LSTM paper compares three optimizers, with and without preprocessing.
# It has no searcher of its own, so random search goes through that grid.
# Add --set folds=10 for its cross-validation, or for a baseline
# --set space.head=plain --set space.backbone=resnet50.
data: manifest.csv
system: bilstm
searcher: random
trials: 6
pruning: false
metric: accuracy
space:
  size: 224
  layers: 2
  attention: true
  dropout: 0.3
  epochs: 50
  batch_size: 32
  learning_rate: 1e-4
  schedule: constant
