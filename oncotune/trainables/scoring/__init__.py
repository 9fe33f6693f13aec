"""From predictions to scores, for classes and for masks."""

Metrics = dict[str, float | None]
"""None marks a score that these images leave undefined."""
