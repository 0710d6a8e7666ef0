"""Context-free word data: the forms that a dictionary lists, and their counts in the training text."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from corpusgen.arrays.kernels import Keys, Positions, kernel
from corpusgen.arrays.offsets import expand_ranges
from corpusgen.arrays.words import WordIndex
from corpusgen.models.tagging.marks import MAX_FORM_CANDIDATES

type Float32s = NDArray[np.float32]

BUNDLED_DICTIONARY_PATH = Path(__file__).with_name("weights") / "dictionary.parquet"
TAG_BITS = 11
TAGS_PER_FORM = 5
TAGS_PER_WORD = 8


@dataclass(frozen=True)
class FormTable:
    """Word forms with three weights each, sorted by the key of the unmarked word."""

    keys: Keys
    forms: Keys
    weights: Float32s
    """The weights, of shape (views, forms, 3). Training has one view for each fold, without that fold's text."""

    def find_ranges(self, keys: Keys) -> tuple[Positions, Positions]:
        """Return the start and end index of each word's forms."""
        # Searching for distinct keys in sorted order avoids most cache misses.
        distinct_keys, inverse = np.unique(keys, return_inverse=True)
        start, end = self.keys.searchsorted(distinct_keys), self.keys.searchsorted(distinct_keys, side="right")
        return start[inverse], end[inverse]

    def sum_weights(
        self, keys: Keys, input_forms: Keys, candidate_offsets: Positions, views: Positions
    ) -> tuple[Float32s, Float32s]:
        """Sum the weights of each word's forms.

        Args:
            keys: The key of each unmarked word.
            input_forms: The form that each word has in the input.
            candidate_offsets: The offsets of the words' candidates.
            views: The view of `weights` for each word.

        Returns:
            For each candidate, the weights of the forms with each mark there. For each word, the weights of all its
            forms and of its input form.
        """
        start, end = self.find_ranges(keys)
        entries, words = expand_ranges(start, end), np.repeat(np.arange(len(keys)), end - start)
        forms, weights = (
            self.forms[entries],
            self.weights.reshape(-1, 3).take(views[words] * len(self.keys) + entries, axis=0),
        )
        input_weights = weights * (forms == input_forms[words])[:, None]
        by_word = np.stack([_sum_by_index(words, item, len(keys)) for item in (weights, input_weights)], axis=2)

        first = candidate_offsets[words]
        counts = np.minimum(candidate_offsets[words + 1] - first, MAX_FORM_CANDIDATES)
        candidates, pairs = expand_ranges(first, first + counts), np.repeat(np.arange(len(entries)), counts)
        marks = forms.view(np.int64)[pairs] >> 2 * (candidates - first[pairs]) & 3
        by_mark = _sum_by_index(3 * candidates + marks, weights.take(pairs, axis=0), 3 * candidate_offsets[-1])
        return by_mark.reshape(-1, 3, 3).transpose(0, 2, 1), by_word


@dataclass(frozen=True)
class FormDictionary:
    """The dictionary's forms, weighted by being listed, by frequency, and by being a listed form's old spelling."""

    table: FormTable
    packed_tags: Keys

    def get_tags(self, keys: Keys) -> Positions:
        """Return the inflection tags of each word's forms, padded with 0."""
        return _unpack_tags(*self.table.find_ranges(keys), self.packed_tags)


@dataclass(frozen=True)
class ModelVocabulary:
    """A model's dictionary, its word counts and its frequency ranks."""

    dictionary: FormDictionary
    counts: FormTable
    ranks: WordIndex
    """The unmarked words of the training text, in descending order of frequency."""


def _sum_by_index(indexes: Positions, weights: Float32s, row_count: int) -> Float32s:
    """Return `row_count` rows, each the sum of the rows of `weights` that have its index."""
    sums = [np.bincount(indexes, column, row_count) for column in weights.T]
    return np.stack(sums, axis=1, dtype=np.float32)


@kernel
def _unpack_tags(start: Positions, end: Positions, packed_tags: Keys) -> Positions:
    tags = np.zeros((len(start), TAGS_PER_WORD), dtype=np.int64)
    for word in range(len(start)):
        count = 0
        for slot in range(TAGS_PER_FORM):
            for entry in range(start[word], end[word]):
                tag = np.int64(packed_tags[entry]) >> TAG_BITS * slot & (1 << TAG_BITS) - 1
                if tag and count < TAGS_PER_WORD:
                    tags[word, count] = tag
                    count += 1
    return tags
