"""A noise model, fitted to real OCR output, that simulates OCR errors without an OCR engine."""
