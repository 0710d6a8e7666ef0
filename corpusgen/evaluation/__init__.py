"""Evaluation of several models on the same rows, with cached responses and isolated timings."""
