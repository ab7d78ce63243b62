"""Scores. Only this package reads target labels and true domains."""
