# The Aquila paper's classifier: ten eagles for ten iterations, five epochs a trial.
data: manifest.csv
system: bcsf
searcher: aquila
swarm: {published: true, population: 10, budget: 110}
trials: 110
pruning: false
metric: fitness  # The mean of accuracy, precision and sensitivity.
space:
  schedule: constant
