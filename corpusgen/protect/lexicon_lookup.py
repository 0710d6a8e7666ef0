"""Queries of the Romanian lexicon for the span detectors."""

from functools import cache

import numpy as np

from corpusgen.arrays.kernels import Codes, Mask, Positions
from corpusgen.arrays.texts import Texts
from corpusgen.arrays.unicode import FOLDED, LOWER
from corpusgen.arrays.words import WordIndex, compute_word_keys
from corpusgen.romanian.letters import COMMA_BELOW
from corpusgen.romanian.lexicon import load_lexicon
from corpusgen.system.disk_cache import cache_on_disk

SUFFIX_LENGTH = 3
"""The number of final letters used to classify an out-of-vocabulary word."""
_MAX_RARE_COUNT = 2


@cache_on_disk
def load_case_counts() -> tuple[WordIndex, Positions]:
    """Return a case-insensitive index of the lexicon, and its lowercase (row 0) and capitalized (row 1) counts."""
    lexicon = load_lexicon()
    return WordIndex.from_words(lexicon.words, LOWER), np.stack((lexicon.lowercase_counts, lexicon.capitalized_counts))


@cache_on_disk
def load_common_noun_suffixes() -> WordIndex:
    """Return the suffixes that, among rare words, are far more frequent in common words than in names (-ile, -ând)."""
    lexicon = load_lexicon()
    words = Texts.from_strings(lexicon.words)
    is_rare = (lexicon.lowercase_counts + lexicon.capitalized_counts <= _MAX_RARE_COUNT) & (
        words.lengths > SUFFIX_LENGTH
    )
    end = words.offsets[1:][is_rare]
    suffixes, suffix_index = np.unique(
        compute_word_keys(words.codes, end - SUFFIX_LENGTH, end, LOWER), return_inverse=True
    )
    lowercase, capitalized = (
        np.bincount(suffix_index, counts[is_rare] > 0)
        for counts in (lexicon.lowercase_counts, lexicon.capitalized_counts)
    )
    return WordIndex(suffixes[lowercase > 4 * capitalized + 2])


def is_romanian_word(texts: Texts, start: Positions, end: Positions) -> Mask:
    """Return whether each range is a common Romanian word, ignoring marks and case."""
    return _load_common_words().find_indices(compute_word_keys(texts.codes, start, end, FOLDED)) >= 0


def is_in_lexicon(texts: Texts, start: Positions, end: Positions) -> Mask:
    """Return whether the lexicon has each range, as a common word or a name, once its cedillas are commas."""
    return load_case_counts()[0].find_indices(compute_word_keys(texts.codes, start, end, _load_comma_table())) >= 0


@cache
def _load_comma_table() -> Codes:
    return COMMA_BELOW[LOWER]


@cache_on_disk
def _load_common_words() -> WordIndex:
    lexicon = load_lexicon()
    return WordIndex.from_words(
        [lexicon.words[word] for word in np.flatnonzero(lexicon.lowercase_counts > 2 * lexicon.capitalized_counts)],
        FOLDED,
    )
