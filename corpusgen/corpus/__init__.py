"""Corpus preparation: from sources to the clean, filtered and deduplicated rows of each split."""
