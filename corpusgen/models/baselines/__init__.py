"""Baseline restorers that use no context."""
