"""Restorers that the user supplies: a shell command or a Python callable."""
