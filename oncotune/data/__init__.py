"""Manifests, images, splits and phantoms."""

from oncotune.data.images import read_image

__all__ = ["read_image"]
