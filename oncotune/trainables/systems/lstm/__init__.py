"""The SqueezeNet/DenseNet and LSTM paper's classifier."""
