"""The inputs of scoring: prediction files and gold data."""
