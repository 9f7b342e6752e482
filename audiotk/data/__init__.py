"""Clips, tables, manifests and splits. No torch."""
