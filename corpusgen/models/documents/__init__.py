"""Restoration of whole documents: format selection, row extraction, the edit policy and file output."""
