"""Segmenters: decoders over pretrained encoders, and the Aquila paper's five networks."""
