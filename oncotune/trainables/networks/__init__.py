"""Pretrained networks, and the parts that systems build from them."""
