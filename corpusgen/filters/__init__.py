"""The quality filter, which drops rows that cannot serve as correct text."""
