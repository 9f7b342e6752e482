"""Recipes, the cells they expand to, and their reports."""
