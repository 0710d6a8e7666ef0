"""Metrics as ratios of per-row counts, with their intervals and paired tests."""
