"""Studies: their settings, launch, journal and results."""
