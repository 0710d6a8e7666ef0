"""The reference restorer: a small network over characters, words and dictionary features."""
