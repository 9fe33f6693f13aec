"""Users' own networks and estimators."""
