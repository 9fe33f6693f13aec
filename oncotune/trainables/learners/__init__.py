"""Learners that several systems share."""
