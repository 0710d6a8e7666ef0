"""Detection of protected spans, and insertion of traps."""
