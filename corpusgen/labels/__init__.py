"""Training labels and annotations for aligned rows: character classes, token tags and span offsets."""

from corpusgen.labels.characters import decode_labels, encode_labels
from corpusgen.labels.classes import CLASS_COUNT, IGNORE_INDEX, KEEP_CLASS
from corpusgen.labels.span_mapping import map_spans_to_clean, map_spans_to_input
from corpusgen.labels.tokens import decode_token_tags, encode_token_tags

__all__ = [
    "CLASS_COUNT",
    "IGNORE_INDEX",
    "KEEP_CLASS",
    "decode_labels",
    "decode_token_tags",
    "encode_labels",
    "encode_token_tags",
    "map_spans_to_clean",
    "map_spans_to_input",
]
