"""Edit permissions: one byte of flags per position. Zero permits every edit."""

import numpy as np

from corpusgen.arrays.kernels import Bytes, Codes, Mask, Positions, inner_kernel, kernel
from corpusgen.arrays.offsets import find_positions
from corpusgen.arrays.texts import Texts
from corpusgen.arrays.unicode import DIGIT, JOINS_NEXT, JOINS_PREVIOUS, PROPERTIES, SPACE, WORD, Properties
from corpusgen.romanian.letters import membership
from corpusgen.text.spans import Spans

FROZEN = 1
"""In a frozen span, or in a row that the step does not apply to."""
CLUSTER = 2
"""In a grapheme cluster of several code points."""
MARKS_ONLY = 4
"""In a span whose base letters must not change."""
BORDER = 8
"""Separates a span from the next word: the adjacent punctuation, up to and including one space."""

IMMUTABLE = FROZEN | CLUSTER

_JOINERS = membership("\r") | (PROPERTIES & (JOINS_PREVIOUS | JOINS_NEXT) != 0)


def compute_edit_permissions(texts: Texts, spans: Spans) -> Bytes:
    """Compute the edit permission flags of every character.

    Args:
        texts: The rows.
        spans: The protected spans of `texts`.

    Returns:
        One byte of flags per position.
    """
    edit_permissions = np.zeros(len(texts.codes), dtype=np.uint8)
    _mark_clusters(edit_permissions, texts.codes, texts.offsets, _JOINERS, PROPERTIES)
    if len(spans.start):
        _mark_spans(edit_permissions, texts.codes, texts.offsets, spans.start, spans.end, spans.frozen, PROPERTIES)
    return edit_permissions


@kernel
def _mark_clusters(
    edit_permissions: Bytes, codes: Codes, offsets: Positions, is_joiner: Mask, properties: Properties
) -> None:
    row = 0
    for position in find_positions(codes, is_joiner):
        while offsets[row + 1] <= position:
            row += 1
        first, last = offsets[row], offsets[row + 1] - 1
        flags = properties[codes[position]]
        if flags & JOINS_PREVIOUS:
            edit_permissions[position] = edit_permissions[max(position - 1, first)] = CLUSTER
        if flags & JOINS_NEXT or (codes[position] == 0x0D and position < last and codes[position + 1] == 0x0A):
            edit_permissions[position] = edit_permissions[min(position + 1, last)] = CLUSTER


@inner_kernel
def _mark_spans(
    edit_permissions: Bytes,
    codes: Codes,
    offsets: Positions,
    start: Positions,
    end: Positions,
    frozen: Mask,
    properties: Properties,
) -> None:
    for span in range(len(start)):
        for position in range(start[span], end[span]):
            edit_permissions[position] |= FROZEN if frozen[span] else MARKS_ONLY
    row = 0
    for span in range(len(start)):
        while offsets[row + 1] <= start[span]:
            row += 1
        first, last = offsets[row], offsets[row + 1]
        for edge, direction in ((start[span] - 1, -1), (end[span], 1)):
            position = edge
            while first <= position < last and not edit_permissions[position] & (FROZEN | MARKS_ONLY):
                flags = properties[codes[position]]
                if position == edge or not flags & (WORD | DIGIT):
                    edit_permissions[position] |= BORDER
                if flags & (WORD | DIGIT | SPACE):
                    break
                position += direction
