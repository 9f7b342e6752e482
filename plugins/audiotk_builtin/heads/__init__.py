"""Frame features to clip scores."""
