"""Aligned batches of rows, the edits applied to them, and the row schema."""
