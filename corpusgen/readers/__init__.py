"""Readers that turn source files and prediction files into records."""
