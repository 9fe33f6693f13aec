"""Layouts, images and masks, the audit, splits, downloads and phantoms."""

from oncotune.data.images import read_image
from oncotune.data.masks import read_mask

__all__ = ["read_image", "read_mask"]
