"""The BiLSTM's input: three embedding ids for each character. Stored models depend on this exact encoding."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from corpusgen.arrays.kernels import Positions
from corpusgen.arrays.offsets import expand_ranges
from corpusgen.arrays.texts import Texts
from corpusgen.arrays.unicode import PROPERTIES, UPPERCASE
from corpusgen.arrays.words import compute_word_keys, find_word_spans
from corpusgen.labels.classes import CLASS_COUNT, UNMARKED
from corpusgen.models.tagging.decoding import ALPHABET_SIZE, CHARACTER_IDS, CandidateScores, iter_windows

LETTER_EMBEDDING_COUNT, WORD_EMBEDDING_COUNT = 3 * ALPHABET_SIZE, 1 << 16
WORD_COLUMN = 2

_WINDOW_SIZE, _WINDOW_MARGIN = 2048, 128


def encode_characters(texts: Texts) -> Positions:
    """Return, for each character, the ids of the character, of its unmarked letter and case, and of its unmarked word.

    An all-zero separator precedes each row and follows the last row.
    """
    codes, (start, end) = texts.codes, find_word_spans(texts)
    ids = np.zeros((len(codes), 3), dtype=np.int64)
    ids[:, 0] = CHARACTER_IDS[codes]
    case_offsets = np.where(PROPERTIES[codes] & UPPERCASE, 2 * ALPHABET_SIZE, ALPHABET_SIZE)
    ids[:, 1] = CHARACTER_IDS[UNMARKED[codes]] + case_offsets
    word_ids = compute_word_keys(codes, start, end, UNMARKED) % (WORD_EMBEDDING_COUNT - 1) + 1
    ids[expand_ranges(start, end), WORD_COLUMN] = np.repeat(word_ids, end - start)
    return np.insert(ids, texts.offsets, 0, axis=0)


def map_to_encoded_indices(texts: Texts, positions: Positions) -> Positions:
    """Return the index of each position in the output of `encode_characters`."""
    return positions + texts.find_rows(positions) + 1


def compute_scores(
    run_network: Callable[[Positions], CandidateScores], texts: Texts, positions: Positions
) -> CandidateScores:
    """Return the scores of the candidates at `positions`. Rows run separately, because batching changes rounding."""
    ids = encode_characters(texts)
    scores = np.empty((len(ids), CLASS_COUNT), dtype=np.float32)
    for separator, next_separator in pairwise((texts.offsets + np.arange(len(texts) + 1)).tolist()):
        for output, context in iter_windows(separator, next_separator + 1, _WINDOW_SIZE, _WINDOW_MARGIN):
            window_scores = run_network(ids[context, None])
            scores[output] = window_scores[output.start - context.start : output.stop - context.start, 0]
    return scores[map_to_encoded_indices(texts, positions)]
