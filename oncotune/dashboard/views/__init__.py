"""The pages. Each has a `draw`."""
