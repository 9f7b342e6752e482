"""Running a finished model over recordings. No torch."""
