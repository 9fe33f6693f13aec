# The fuzzy-CNN paper: the mutational chicken swarm selects features, and then tunes the network.
# For its task, benign against malignant, add --set data.labels=benign,malignant.
data: manifest.csv
system: fuzzy-cnn
searcher: chicken
swarm: {published: true, population: 10, budget: 110}
trials: 110
pruning: false
metric: accuracy
space:
  epochs: 30
  batch_size: 32
  learning_rate: {low: 1e-4, high: 1e-2}
  schedule: constant
