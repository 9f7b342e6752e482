"""Soundscapes: events mixed over backgrounds, with labels that are exact to the sample."""
