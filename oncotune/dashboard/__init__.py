"""The dashboard and the report. They read only study folders, and import no torch or Ray."""
