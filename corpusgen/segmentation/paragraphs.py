"""Unwrapping of paragraphs that were wrapped to a fixed width."""

import numpy as np

from corpusgen.arrays.kernels import Codes, Floats, Mask, Positions, kernel
from corpusgen.arrays.offsets import delete_positions, expand_ranges, find_positions
from corpusgen.arrays.texts import Texts
from corpusgen.arrays.unicode import IS_UPPERCASE, LETTER, LOWERCASE, PROPERTIES, SPACE
from corpusgen.romanian.letters import membership
from corpusgen.segmentation.hyphenation import DISCRETIONARY_HYPHENS, HYPHENS, is_discretionary_hyphen
from corpusgen.text.spans import Spans

SPACES: Mask = PROPERTIES & SPACE != 0
BREAKS = membership("\n\r\v\f\u2028\u2029")
LETTERS: Mask = PROPERTIES & LETTER != 0

_CLOSING_PUNCTUATION = membership('.!?…:;"”“»)')
_TRAILING_MARKUP = membership("[]0123456789¹²³*_'’")
_BULLETS = membership("-–—―•*")
_HYPHENS = membership(HYPHENS)
_DISCRETIONARY_HYPHENS = membership(DISCRETIONARY_HYPHENS)
_WRAP_WIDTH_RANGE = 40, 130
_MAX_WORD_LENGTH = 18
_MIN_CONCLUSIVE_LINES = 20


@kernel
def skip_characters(codes: Codes, positions: Positions, limits: Positions, table: Mask, step: int) -> Positions:
    """Advance each position by `step` (1 or -1) over the characters in `table`, at most to its limit."""
    result = positions.copy()
    offset = min(step, 0)
    for index in range(len(positions)):
        while (limits[index] - result[index]) * step > 0 and table[codes[result[index] + offset]]:
            result[index] += step
    return result


def trim_whitespace(codes: Codes, start: Positions, end: Positions) -> tuple[Positions, Positions]:
    """Return the ranges from `start` to `end` without their leading and trailing whitespace."""
    start = skip_characters(codes, start, end, SPACES, 1)
    return start, skip_characters(codes, end, start, SPACES, -1)


def unwrap_lines(texts: Texts, spans: Spans) -> tuple[Texts, Spans]:
    """Replace each soft line break with a space, and join words that were hyphenated at one.

    Args:
        texts: The records.
        spans: Spans in `texts`.

    Returns:
        The unwrapped records, and the spans at their new positions.
    """
    codes = texts.codes
    if not len(breaks := find_positions(codes, BREAKS)):
        return texts, spans
    breaks = breaks[(codes[breaks] != ord("\r")) | (codes.take(breaks + 1, mode="clip") != ord("\n"))]
    edges = np.union1d(texts.offsets, breaks + 1)
    start, end = trim_whitespace(codes, edges[:-1], edges[1:])
    # A block is a run of consecutive non-blank lines.
    is_nonblank = start < end
    is_block_start = (np.append(True, ~is_nonblank[:-1]) | np.isin(edges[:-1], texts.offsets))[is_nonblank]
    start, end = start[is_nonblank], end[is_nonblank]
    follows_hyphen = np.roll(_HYPHENS[codes[end - 1]] & (end - start > 1) & LETTERS[codes[end - 2]], 1)
    follows_hyphen &= LETTERS[codes[start]] & ~is_block_start
    # A divided word proves that the line was wrapped, whatever its block looks like.
    is_divided = follows_hyphen & (~IS_UPPERCASE[codes[start]] | np.roll(_DISCRETIONARY_HYPHENS[codes[end - 1]], 1))
    if not len(joined := np.flatnonzero(is_divided | _find_continuation_lines(codes, start, end, is_block_start))):
        return texts, spans

    gap_start, gap_end, has_hyphen = end[joined - 1], start[joined], follows_hyphen[joined]
    left = skip_characters(codes, gap_start - 1, start[joined - 1], LETTERS, -1)
    right = skip_characters(codes, gap_end, end[joined], LETTERS, 1)
    codes = codes.copy()
    for index in np.flatnonzero(has_hyphen):
        position = gap_start[index] - 1
        left_part, right_part = (
            texts.get_substring(left[index], position),
            texts.get_substring(gap_end[index], right[index]),
        )
        gap_start[index] -= is_discretionary_hyphen(left_part, chr(codes[position]), right_part)
        codes[position] = ord("-")
    codes[gap_start] = ord(" ")
    removed = expand_ranges(gap_start + ~has_hyphen, gap_end)
    offsets, start, end = (old - removed.searchsorted(old) for old in (texts.offsets, spans.start, spans.end))
    return Texts(delete_positions(codes, removed), offsets), spans.with_positions(start, end).select(start < end)


def _find_continuation_lines(codes: Codes, start: Positions, end: Positions, is_block_start: Mask) -> Mask:
    """Return whether each line continues the previous line."""
    if is_block_start.all():
        return ~is_block_start
    first_lines, block_index = np.flatnonzero(is_block_start), np.cumsum(is_block_start) - 1
    width = np.maximum.reduceat(end - start, first_lines)
    is_closed = _CLOSING_PUNCTUATION[codes[end - 1]]
    second_code = codes.take(start + 1, mode="clip")
    is_list_item = (second_code == ord(")")) | (_BULLETS[codes[start]] & SPACES[second_code])

    has_wrap_width = (width >= _WRAP_WIDTH_RANGE[0]) & (width <= _WRAP_WIDTH_RANGE[1])
    after_full = (
        np.roll(has_wrap_width[block_index] & (end - start >= width[block_index] - _MAX_WORD_LENGTH), 1)
        & ~is_block_start
    )
    after_open = np.roll(~is_closed, 1) & ~is_block_start & ~is_list_item
    mid_sentence = after_open & (PROPERTIES[codes[start]] & LOWERCASE != 0)

    def compute_fraction(lines: Mask) -> Floats:
        return np.bincount(block_index, lines) / np.maximum(np.bincount(block_index, ~is_block_start), 1)

    # A list of messages or headlines must not be unwrapped, so line features are aggregated over the block.
    is_machine_wrapped = (compute_fraction(after_full & after_open) >= 0.3) & (
        (compute_fraction(after_full & mid_sentence) > 0) | (width >= 60)
    )
    is_manually_wrapped = (compute_fraction(mid_sentence) >= 0.6) & IS_UPPERCASE[codes[start[first_lines]]]
    # A footnote number or an emphasis delimiter may follow the final punctuation.
    last_lines = np.append(first_lines[1:], len(start)) - 1
    is_terminated = (
        is_closed[last_lines]
        | _CLOSING_PUNCTUATION[
            codes[skip_characters(codes, end[last_lines], start[last_lines] + 1, _TRAILING_MARKUP, -1) - 1]
        ]
    )
    # With many full lines that break in mid-sentence, final punctuation is optional: a book may end with a signature.
    is_conclusive = (compute_fraction(after_full & mid_sentence) >= 0.4) & (
        np.bincount(block_index) >= _MIN_CONCLUSIVE_LINES
    )
    is_wrapped = (is_machine_wrapped | is_manually_wrapped) & (
        is_terminated | (is_conclusive & (compute_fraction(IS_UPPERCASE[codes[start]]) > 0))
    )
    is_continuation: Mask = is_wrapped[block_index] & (
        mid_sentence | (after_full & ~(is_list_item & np.roll(is_closed, 1)))
    )
    return is_continuation
