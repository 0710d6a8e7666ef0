"""A fine-tuned model that generates the whole output row."""
