"""The fuzzy-CNN paper's classifier."""
