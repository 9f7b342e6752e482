"""Waveform to frame features."""
