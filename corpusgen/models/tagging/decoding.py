"""Decoding of per-candidate scores into text, and the character tables that stored models depend on."""

from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from corpusgen.arrays.kernels import Codes, Floats, Positions
from corpusgen.arrays.offsets import find_positions
from corpusgen.arrays.texts import Texts
from corpusgen.arrays.unicode import DIGIT, LOWER, PROPERTIES, SPACE
from corpusgen.labels.classes import CLASS_COUNT, IS_CANDIDATE, IS_LOOK_ALIKE, KEEP_CLASS, UNMARKED, decode_classes
from corpusgen.romanian.letters import build_translation_table

type CandidateScores = NDArray[np.float32]
"""A matrix with one row for each candidate and one column for each choice."""

FOLDED_PUNCTUATION = build_translation_table(
    dict.fromkeys("„“”«»", '"') | dict.fromkeys("–—", "—") | {"’": "'", "‑": "-"}
)
"""Maps all digits, all spaces, all double quotes and all dashes to one representative each."""
FOLDED_PUNCTUATION[PROPERTIES & DIGIT != 0] = ord("0")
FOLDED_PUNCTUATION[PROPERTIES & SPACE != 0] = ord(" ")

ALPHABET_SIZE = 0x2A0
CHARACTER_IDS = FOLDED_PUNCTUATION[LOWER]
"""A case-insensitive id below `ALPHABET_SIZE` for each code point. Non-Latin characters share 32 ids."""
CHARACTER_IDS = np.where(CHARACTER_IDS < 0x280, CHARACTER_IDS, 0x280 + CHARACTER_IDS % 32).astype(np.uint16)

_CHUNK_CHARACTERS = 1 << 16


class Window(NamedTuple):
    """A slice of a long row that a network processes in one pass."""

    output: slice
    """The items whose predictions are used."""
    context: slice
    """The items that the network reads: `output` plus a margin on each side."""


def iter_windows(start: int, end: int, size: int, margin: int) -> Iterator[Window]:
    """Yield windows of `size` items that cover the range from `start` to `end`, with `margin` items of context."""
    for window_start in range(start, end, size):
        window_end = min(window_start + size, end)
        context = slice(max(window_start - margin, start), min(window_end + margin, end))
        yield Window(slice(window_start, window_end), context)


def tag_candidates(texts: Texts, compute_scores: Callable[[Texts, Positions], CandidateScores]) -> Texts:
    """Replace each candidate with its highest-scoring valid choice.

    Args:
        texts: The input rows.
        compute_scores: Called with a chunk of rows and the positions of its candidates.

    Returns:
        Rows of the same lengths as `texts`.
    """
    codes = texts.codes.copy()
    for chunk, positions in _iter_chunks(Texts(codes, texts.offsets)):
        chunk.codes[positions] = decode_scores(chunk, positions, compute_scores(chunk, positions))
    return Texts(codes, texts.offsets)


def compute_probabilities(texts: Texts, compute_scores: Callable[[Texts, Positions], CandidateScores]) -> Floats:
    """Return the probability of each class for each candidate.

    Args:
        texts: The input rows.
        compute_scores: Returns the logits of a chunk of rows, given the positions of its candidates.

    Returns:
        The softmax over the valid classes, with one row for each of `find_positions(texts.codes, IS_CANDIDATE)`. The
        maximum of a row is the confidence of the decision that `tag_candidates` makes.
    """
    chunks = [_mask_invalid_classes(*chunk, compute_scores(*chunk)) for chunk in _iter_chunks(texts)]
    logits = np.concatenate([np.empty((0, CLASS_COUNT)), *chunks])
    weights = np.exp(logits - logits.max(axis=1, keepdims=True))
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))


def decode_scores(texts: Texts, positions: Positions, scores: CandidateScores) -> Codes:
    """Return the character of the highest-scoring valid choice for the candidate at each of `positions`."""
    return decode_classes(texts, positions, _mask_invalid_classes(texts, positions, scores).argmax(axis=1))


def _mask_invalid_classes(texts: Texts, positions: Positions, scores: CandidateScores) -> CandidateScores:
    candidates = texts.codes[positions]
    is_valid = np.ones(scores.shape, dtype=np.bool_)
    is_valid[:, 2], is_valid[:, KEEP_CLASS] = UNMARKED[candidates] == ord("a"), IS_LOOK_ALIKE[candidates]
    # Romanian has no "ăo", and training text has too few words such as São and João for a model to learn that.
    is_valid[(LOWER[candidates] == ord("ã")) & (LOWER[texts.beside(positions, 1)] == ord("o")), :KEEP_CLASS] = False
    return np.where(is_valid, scores, np.float32(-np.inf))


def _iter_chunks(texts: Texts) -> Iterator[tuple[Texts, Positions]]:
    """Yield views of consecutive rows that have candidates, each with the positions of those candidates."""
    boundaries = texts.offsets.searchsorted(np.arange(0, len(texts.codes), _CHUNK_CHARACTERS))
    for start_row, end_row in pairwise(sorted({*boundaries.tolist(), len(texts)})):
        offsets = texts.offsets[start_row : end_row + 1]
        chunk = Texts(texts.codes[offsets[0] : offsets[-1]], offsets - offsets[0])
        if len(positions := find_positions(chunk.codes, IS_CANDIDATE)):
            yield chunk, positions
