"""The `oncotune` command."""
