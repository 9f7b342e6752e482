"""Reading, resampling and windowing audio. No torch."""
