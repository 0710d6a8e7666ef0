"""Romanian language data: letters, spelling rules, keyboards and the lexicon."""
