"""Bundles: writing one from a study, and predicting with it or scoring it anywhere."""
