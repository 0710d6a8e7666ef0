"""A letter n-gram model of where marks occur, for words that the dictionary lacks."""

import numpy as np

from corpusgen.arrays.kernels import Floats, Keys, Mask, Positions
from corpusgen.arrays.offsets import find_positions
from corpusgen.arrays.texts import Texts
from corpusgen.arrays.unicode import FOLDED
from corpusgen.arrays.words import WordIndex, compute_word_keys
from corpusgen.romanian.letters import BASE, MARKED

_BACKOFF_WEIGHT = 2.0
_CONTEXT_RADII = (0, 1, 2, 3)
"""The letter count on each side of a candidate in each context. Each context backs off to the previous one."""
_IS_CANDIDATE: Mask = BASE != 0


class LetterModel:
    """The fraction of candidates that are marked in each context of unmarked letters, counted over `words`."""

    def __init__(self, words: Texts) -> None:
        candidates = find_positions(words.codes, _IS_CANDIDATE)
        self._contexts: list[tuple[WordIndex, Floats, Floats]] = []
        for keys in _compute_context_keys(words, candidates):
            first_indices = WordIndex(keys).find_indices(keys)
            totals = np.bincount(first_indices)
            marked_totals = np.bincount(first_indices, MARKED[words.codes[candidates]])
            distinct = np.flatnonzero(totals)
            counts = np.append(marked_totals[distinct], 0.0), np.append(totals[distinct], 0.0)
            self._contexts.append((WordIndex(keys[distinct]), *counts))

    def estimate_complete_probability(self, words: Texts, word_mask: Mask) -> Floats:
        """Return the probability that each word in `word_mask` lacks no mark, and 1 for the other words."""
        positions = find_positions(words.codes, _IS_CANDIDATE)
        positions = positions[word_mask[words.find_rows(positions)] & ~MARKED[words.codes[positions]]]
        probability = np.zeros(len(positions))
        context_keys = _compute_context_keys(words, positions)
        for keys, (index, marked_totals, totals) in zip(context_keys, self._contexts, strict=True):
            context = index.find_indices(keys)
            probability = (marked_totals[context] + _BACKOFF_WEIGHT * probability) / (totals[context] + _BACKOFF_WEIGHT)
        return np.exp(np.bincount(words.find_rows(positions), np.log1p(-probability), len(words)))


def _compute_context_keys(words: Texts, positions: Positions) -> list[Keys]:
    word_indices = words.find_rows(positions)
    start, end = words.offsets[word_indices], words.offsets[word_indices + 1]
    keys = []
    for radius in _CONTEXT_RADII:
        first, last = np.maximum(positions - radius, start), np.minimum(positions + radius + 1, end)
        # Adding the offset distinguishes a window truncated at the start of the word from one truncated at its end.
        keys.append(compute_word_keys(words.codes, first, last, FOLDED) + (positions - first).astype(np.uint64))
    return keys
