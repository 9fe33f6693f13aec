# The deer-hunting paper: BDHOA trains the CNN's weights. Each branch, the hybrid and the wavelet
# comparator are compared, and the published BDHOA also tunes their settings.
data: manifest.csv
system: bdhoa-cnn
searcher: bdhoa
swarm: {published: true, population: 6, budget: 30}
trials: 30
metric: accuracy
space:
  model: [hybrid, cnn, texture, wavelet]
  trainer: [bdhoa, backpropagation]
