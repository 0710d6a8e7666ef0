"""Instruction-following models, run locally or behind an endpoint."""
