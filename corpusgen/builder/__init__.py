"""Building a dataset from a recipe."""
