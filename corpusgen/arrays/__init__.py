"""Flat arrays of text, and the compiled operations on them."""
