"""Frame scores to clip scores. Equation numbers are those of Turpault, Serizel and Vincent (2021)."""
