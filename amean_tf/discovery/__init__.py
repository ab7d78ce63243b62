"""Finds the hidden domains of the target."""
