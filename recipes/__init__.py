"""The shipped recipes, installed as the package `audiotk_recipes`."""
