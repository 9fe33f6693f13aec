# Fine-tunes whole networks, with no frozen head blended in.
data: manifest.csv  # Paths start at this file's folder.
time: 30m
searcher: bdhoa
metric: balanced_accuracy
space:
  regime: full  # One value fixes a parameter.
  blend: 0
  backbone: [resnet18, efficientnet_b0]  # A list gives its choices.
  learning_rate: {low: 1e-4, high: 1e-2}  # A mapping changes a range.
  epochs: {high: 20, default: 10}
