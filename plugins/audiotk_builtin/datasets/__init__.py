"""Sources of labelled clips."""
