"""Frame features to the next word."""
