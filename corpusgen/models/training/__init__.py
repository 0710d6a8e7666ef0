"""Training of restorers. It requires the `train` extra."""
