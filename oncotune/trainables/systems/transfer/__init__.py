"""Transfer learning from pretrained backbones, at three costs."""
