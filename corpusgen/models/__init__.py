"""Restorers behind one interface, their specs, and their training."""
