"""The deer-hunting paper's classifier."""
