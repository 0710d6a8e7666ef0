"""Canonical text: NFC everywhere and, outside frozen spans, comma-below letters and no removable characters."""

import numpy as np

from corpusgen.arrays.kernels import Bytes, Codes, Mask, Positions, kernel
from corpusgen.arrays.offsets import compute_offsets, delete_positions, expand_ranges, find_positions
from corpusgen.arrays.texts import Texts
from corpusgen.arrays.unicode import PROPERTIES, UNSTABLE
from corpusgen.canonical.invisible_characters import REMOVABLE_CHARACTERS, find_removable_positions
from corpusgen.protect.merging import NO_SPANS, is_covered, merge_spans
from corpusgen.protect.protection import Protection
from corpusgen.romanian.letters import CEDILLAS, COMMA_BELOW, membership
from corpusgen.text.spans import Spans

_IS_REMOVABLE = membership(REMOVABLE_CHARACTERS)
_CEDILLA, _REMOVABLE, _UNSTABLE = 1, 2, 4
_FLAGS = (PROPERTIES & UNSTABLE != 0) * np.uint8(_UNSTABLE)
_FLAGS[CEDILLAS] |= _CEDILLA
_FLAGS[_IS_REMOVABLE] |= _REMOVABLE
_HAS_FLAGS = _FLAGS != 0


def canonicalize_texts(texts: Texts, protection: Protection, source_spans: Spans | None = None) -> tuple[Texts, Spans]:
    """Canonicalize rows and find their protected spans. Whitespace is never changed.

    Args:
        texts: The rows.
        protection: The span detectors to use.
        source_spans: Spans of `texts` that the source annotates. They may overlap.

    Returns:
        The canonical rows, which are `texts` itself if nothing changed, and their spans of every kind except `name`.
    """
    source_spans = NO_SPANS if source_spans is None else merge_spans(texts, [source_spans])
    # Each change can make other characters adjacent, so the loop runs until it reaches a fixed point.
    while True:
        flags = _collect_flags(texts.codes, _HAS_FLAGS, _FLAGS)
        if flags & _UNSTABLE:
            texts, source_spans = _compose_nfc(texts, source_spans)
            flags = _collect_flags(texts.codes, _HAS_FLAGS, _FLAGS)
        # Invisible characters are removed first: one can split a URL whose cedillas must be retained.
        if flags & _REMOVABLE and len(removable := _find_unfrozen_removable_positions(texts, protection, source_spans)):
            texts, source_spans = _delete_characters(texts, source_spans, removable)
            continue
        spans = protection.find_spans(texts, source_spans)
        if not flags & _CEDILLA or not len(
            cedillas := _filter_unfrozen_positions(find_positions(texts.codes, CEDILLAS), spans)
        ):
            return texts, spans
        texts = replace_cedillas(texts, cedillas)
        # Only a custom pattern can distinguish a cedilla from a comma below.
        if not protection.patterns and not flags & _UNSTABLE:
            return texts, spans


def replace_cedillas(texts: Texts, positions: Positions) -> Texts:
    """Return a copy of `texts` in which the letters with a cedilla at `positions` have a comma below."""
    codes = texts.codes.copy()
    codes[positions] = COMMA_BELOW[codes[positions]]
    return Texts(codes, texts.offsets)


def _compose_nfc(texts: Texts, spans: Spans) -> tuple[Texts, Spans]:
    if not len(spans):
        return texts.normalize_nfc(), spans
    # Spans contain complete grapheme clusters, so the segments between their boundaries compose independently.
    boundaries = np.unique(np.concatenate((texts.offsets, spans.start, spans.end)))
    segments = Texts(texts.codes, boundaries)
    if (composed := segments.normalize_nfc()) is segments:
        return texts, spans
    offsets, start, end = (
        composed.offsets[boundaries.searchsorted(old)] for old in (texts.offsets, spans.start, spans.end)
    )
    return Texts(composed.codes, offsets), spans.with_positions(start, end)


def _find_unfrozen_removable_positions(texts: Texts, protection: Protection, source_spans: Spans) -> Positions:
    """Find the removable characters outside frozen spans, running the detectors only on rows that have one."""
    rows = np.unique(texts.find_rows(find_positions(texts.codes, _IS_REMOVABLE)))
    offsets, origins = compute_offsets(texts.lengths[rows]), expand_ranges(texts.offsets[rows], texts.offsets[rows + 1])
    subset = Texts(texts.codes[origins], offsets)
    removable = np.array(
        [offsets[row] + position for row in range(len(subset)) for position in find_removable_positions(subset[row])],
        dtype=np.int64,
    )
    if not len(removable):
        return removable
    source_spans = source_spans.select(np.isin(texts.find_rows(source_spans.start), rows))
    source_spans = source_spans.with_positions(
        origins.searchsorted(source_spans.start), origins.searchsorted(source_spans.end)
    )
    return origins[_filter_unfrozen_positions(removable, protection.find_spans(subset, source_spans))]


def _filter_unfrozen_positions(positions: Positions, spans: Spans) -> Positions:
    return positions[~is_covered(spans.select(spans.frozen), positions)] if len(spans) else positions


def _delete_characters(texts: Texts, spans: Spans, positions: Positions) -> tuple[Texts, Spans]:
    offsets, start, end = (old - positions.searchsorted(old) for old in (texts.offsets, spans.start, spans.end))
    texts = Texts(delete_positions(texts.codes, positions), offsets)
    return texts, merge_spans(texts, [spans.with_positions(start, end)])


@kernel
def _collect_flags(codes: Codes, has_flags: Mask, flags: Bytes) -> int:
    combined = 0
    for position in find_positions(codes, has_flags):
        combined |= flags[codes[position]]
    return combined
