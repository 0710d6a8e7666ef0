"""Bit-packed encoding of the marks of a word.

A word's *form* packs the marks of its candidates, two bits each, with the first candidate in the lowest bits. One form
therefore contains every mark of another exactly when `other & ~form == 0`.
"""

import numpy as np

from corpusgen.arrays.kernels import Bytes, Codes, Keys, Positions, kernel, register_fallback
from corpusgen.arrays.offsets import compute_offsets, expand_ranges, expand_segment_indices
from corpusgen.labels.classes import IS_CANDIDATE, MARK, MARKED_LETTER

MAX_FORM_CANDIDATES = 32
"""The number of a word's candidates that fit in its 64-bit form."""


def encode_forms(codes: Codes, start: Positions, end: Positions) -> Keys:
    """Return the form of each word `codes[start[i]:end[i]]`."""
    return _pack_marks(codes, start, end, IS_CANDIDATE.view(np.uint8), MARK)


def apply_forms(codes: Codes, start: Positions, end: Positions, forms: Keys) -> Codes:
    """Return a copy of `codes` in which each word `codes[start[i]:end[i]]` has the form `forms[i]`."""
    return _unpack_marks(codes, start, end, forms, IS_CANDIDATE.view(np.uint8), MARKED_LETTER)


@kernel
def _pack_marks(codes: Codes, start: Positions, end: Positions, is_candidate: Bytes, marks: Bytes) -> Keys:
    forms = np.zeros(len(start), dtype=np.uint64)
    for word in range(len(start)):
        shift = 0
        for position in range(np.uint64(start[word]), np.uint64(end[word])):
            if shift < 2 * MAX_FORM_CANDIDATES:
                forms[word] |= np.uint64(marks[codes[position]]) << np.uint64(shift)
                shift += 2 * is_candidate[codes[position]]
    return forms


@register_fallback(_pack_marks)
def _pack_marks_with_numpy(codes: Codes, start: Positions, end: Positions, is_candidate: Bytes, marks: Bytes) -> Keys:
    letters, offsets = codes[expand_ranges(start, end)], compute_offsets(end - start)
    words, candidates_before = expand_segment_indices(offsets), compute_offsets(is_candidate[letters])
    ranks = candidates_before[:-1] - candidates_before[offsets[words]]
    fits = ranks < MAX_FORM_CANDIDATES
    forms = np.zeros(len(start), dtype=np.uint64)
    np.add.at(forms, words[fits], marks[letters[fits]].astype(np.uint64) << (2 * ranks[fits]).astype(np.uint64))
    return forms


@kernel
def _unpack_marks(
    codes: Codes, start: Positions, end: Positions, forms: Keys, is_candidate: Bytes, marked_letter: Codes
) -> Codes:
    result = codes.copy()
    for word in range(len(start)):
        shift = 0
        for position in range(np.uint64(start[word]), np.uint64(end[word])):
            if is_candidate[codes[position]] and shift < 2 * MAX_FORM_CANDIDATES:
                result[position] = marked_letter[codes[position], forms[word] >> np.uint64(shift) & np.uint64(3)]
                shift += 2
    return result
