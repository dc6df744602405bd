"""Checks on the speech that a run makes."""
