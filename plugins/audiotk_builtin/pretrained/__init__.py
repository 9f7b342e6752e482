"""Models that `audiotk.load` knows by name."""
