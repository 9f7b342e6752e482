"""Random changes to a training batch."""
