"""The Aquila paper's classifier."""
