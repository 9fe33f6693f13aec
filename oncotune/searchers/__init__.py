"""Searchers, and the spaces that they search."""
