"""The EfficientNet and Bi-LSTM paper's classifier."""
