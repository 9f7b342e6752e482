"""Scores and their confidence intervals. No torch."""
