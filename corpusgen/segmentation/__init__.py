"""Segmentation of records into paragraphs and sentences."""
