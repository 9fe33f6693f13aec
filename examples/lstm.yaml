# The LSTM paper compares every backbone, optimizer and head, with and without preprocessing.
# It has no searcher of its own, so random search goes through that grid.
data: manifest.csv
system: lstm
searcher: random
trials: 36
pruning: false
metric: accuracy
space:
  preprocessing: [region, none]
  views: 16
  units: 128
  dropout: 0
  epochs: 30
  batch_size: 16
  learning_rate: 1e-4  # SGD takes ten times this.
  schedule: constant
  c: 1
