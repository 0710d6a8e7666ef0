"""A character-level BiLSTM tagger, after Ruseti, Cotet and Dascalu (2018)."""
