"""Conversion between character labels and one tag per token, through a tokenizer's offsets."""

import re
from collections.abc import Sequence
from itertools import chain, pairwise

import numpy as np
from numpy.typing import ArrayLike

from corpusgen.arrays.arrow_input import Strings
from corpusgen.arrays.kernels import Positions
from corpusgen.arrays.offsets import compute_offsets, expand_ranges
from corpusgen.arrays.texts import Texts
from corpusgen.errors import UserError
from corpusgen.labels.characters import check_row_count, decode_flat_labels, encode_flat_labels
from corpusgen.labels.classes import IGNORE_INDEX, IS_CANDIDATE, KEEP_CLASS

_TAG_PATTERN = re.compile("[0-3]+")


def encode_token_tags(inputs: Strings, targets: Strings, offsets: Sequence[ArrayLike]) -> list[list[str | None]]:
    """Return one tag for each token, for token classification.

    A tag has one digit, the class, for each a, i, s and t of the token, without trailing zeros. For the token `tara`,
    the target `țară` has the tag "101", `țara` has "1" and `tara` has "0".

    Args:
        inputs: The noisy texts, as a list or a column.
        targets: The same texts with the correct marks.
        offsets: Each row's (start, end) character offsets per token, such as a tokenizer's `offset_mapping`. Where
            tokens overlap, a character belongs to the first one.

    Returns:
        One list of tags per row. Special tokens, padding and tokens without an a, i, s or t have None.

    Raises:
        UserError: The numbers of rows differ, an offset is outside its row, or a target differs from its input in more
            than marks.
    """
    texts = Texts.from_arrow(inputs)
    labels = encode_flat_labels(texts, Texts.from_arrow(targets))
    positions, letter_offsets, token_offsets = _group_letters_by_token(texts, offsets)
    digits = np.where(labels[positions] == IGNORE_INDEX, KEEP_CLASS, labels[positions]) + ord("0")
    tags = Texts(digits.astype(np.uint32), letter_offsets).to_list()
    trimmed_tags = [(tag.rstrip("0") or "0") if tag else None for tag in tags]
    return [trimmed_tags[start:end] for start, end in pairwise(token_offsets.tolist())]


def decode_token_tags(inputs: Strings, tags: Sequence[Sequence[str | None]], offsets: Sequence[ArrayLike]) -> list[str]:
    """Apply token tags to their inputs. This is the inverse of `encode_token_tags`.

    Any tag is valid for any token: surplus digits are ignored and missing ones are 0. The characters of a token whose
    tag is None, and those outside all tokens, are unchanged.

    Args:
        inputs: The noisy texts, as a list or a column.
        tags: One tag per token for each row. Tags past a row's last token are ignored.
        offsets: Each row's (start, end) character offsets per token.

    Returns:
        The restored texts, each with the length of its input.

    Raises:
        UserError: The numbers of rows differ, a row has fewer tags than tokens, or a tag or an offset is invalid.
    """
    texts = Texts.from_arrow(inputs)
    check_row_count("tags", len(tags), texts)
    positions, letter_offsets, token_offsets = _group_letters_by_token(texts, offsets)
    token_counts = np.diff(token_offsets).tolist()
    for row, token_count in enumerate(token_counts):
        if isinstance(tags[row], str) or len(tags[row]) < token_count:
            raise UserError(f"tags[{row}] must be a list with a tag for each of the row's {token_count} tokens")
    flat_tags = list(chain.from_iterable(tags[row][:count] for row, count in enumerate(token_counts)))
    for tag in set(flat_tags) - {None}:
        if not (isinstance(tag, str) and _TAG_PATTERN.fullmatch(tag)):
            raise UserError(f"a tag must be a string of the digits 0 to 3, or None, got {tag!r}")
    digits = "".join(
        str(KEEP_CLASS) * count if tag is None else tag[:count].ljust(count, "0")
        for tag, count in zip(flat_tags, np.diff(letter_offsets).tolist(), strict=True)
    )
    labels = np.full(len(texts.codes), IGNORE_INDEX, dtype=np.int64)
    labels[positions] = np.frombuffer(digits.encode(), dtype=np.uint8) - ord("0")
    return decode_flat_labels(texts, labels)


def _group_letters_by_token(texts: Texts, offsets: Sequence[ArrayLike]) -> tuple[Positions, Positions, Positions]:
    """Return the candidates' positions in token order, each token's offset in them, and each row's token offset."""
    check_row_count("offsets", len(offsets), texts)
    row_ranges = [np.asarray(row_offsets, dtype=np.int64) for row_offsets in offsets]
    for row, ranges in enumerate(row_ranges):
        if ranges.size and ranges.shape[1:] != (2,):
            raise UserError(f"offsets[{row}] must be a list of (start, end) pairs, got shape {ranges.shape}")
    token_counts = np.array([len(ranges) for ranges in row_ranges], dtype=np.int64)
    start, end = np.concatenate([np.empty(0, np.int64), *(ranges.ravel() for ranges in row_ranges)]).reshape(-1, 2).T
    rows = np.repeat(np.arange(len(texts)), token_counts)
    if len(invalid := np.flatnonzero((start < 0) | (end < start) | (end > texts.lengths[rows]))):
        index = invalid[0]
        raise UserError(
            f"offsets[{rows[index]}] has ({start[index]}, {end[index]}), "
            f"which is outside the row's {texts.lengths[rows[index]]} characters"
        )
    start, end = start + texts.offsets[rows], end + texts.offsets[rows]
    # Byte-level tokenizers give several tokens the offsets of one multi-byte character.
    start[1:] = np.maximum(start[1:], np.maximum.accumulate(end)[:-1])
    candidates = np.flatnonzero(IS_CANDIDATE[texts.codes])
    first, last = np.asarray(candidates.searchsorted([start, np.maximum(start, end)]))
    return candidates[expand_ranges(first, last)], compute_offsets(last - first), compute_offsets(token_counts)
