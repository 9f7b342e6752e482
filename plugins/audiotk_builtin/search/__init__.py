"""Choosing a caption, one decoder step at a time."""
