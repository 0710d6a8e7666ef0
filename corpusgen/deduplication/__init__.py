"""Exact duplicates, near-duplicates across splits, and overlap with the training data of a model."""
