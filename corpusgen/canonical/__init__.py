"""Canonicalization: one encoding of each letter outside frozen spans."""
