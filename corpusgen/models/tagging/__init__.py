"""Mark encoding and score decoding, shared by the models that classify each candidate."""
