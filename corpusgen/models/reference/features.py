"""The network's input features for each word and each candidate, computed from their own row alone.

Stored models depend on every detail here. A change requires a new `FORMAT_VERSION`, with this version retained.
"""

from dataclasses import dataclass

import numpy as np

from corpusgen.arrays.kernels import Codes, Keys, Mask, Positions
from corpusgen.arrays.offsets import compute_offsets, find_positions
from corpusgen.arrays.texts import Texts
from corpusgen.arrays.unicode import LOWER, PROPERTIES, UPPERCASE, WORD
from corpusgen.arrays.words import compute_word_keys, find_word_spans
from corpusgen.labels.classes import IS_CANDIDATE, MARK, UNMARKED
from corpusgen.models.reference.vocabulary import TAG_BITS, Float32s, ModelVocabulary
from corpusgen.models.tagging.decoding import CHARACTER_IDS, FOLDED_PUNCTUATION, CandidateScores
from corpusgen.models.tagging.marks import encode_forms

CONTEXT_RADIUS = 5
"""The number of characters on each side of a candidate that the network reads."""
WORD_SLOT_COUNTS = {
    "word": 20_000,
    "stem": 8192,
    "suffix_4": 8192,
    "suffix_3": 4096,
    "suffix_2": 1024,
    "marked_suffix": 2048,
    "shape": 256,
    "left_separator": 512,
    "right_separator": 512,
    "next_character": 128,
    "tags": 1 << TAG_BITS,
}
"""The columns of `word_ids` (`tags` has several), and the number of rows that each has in the embedding table."""
NGRAM_EXTENTS = ((1, 1), (2, 2), (0, 3), (3, 0), (3, 1), (1, 4))
"""The letter n-grams around a candidate, as the number of letters before it and after it."""
NGRAM_SLOT_COUNT = 1 << 15
WORD_FEATURE_COUNT = 32
CANDIDATE_FEATURE_COUNT = 36

_FIRST_SLOTS = np.cumsum([0, *WORD_SLOT_COUNTS.values()])
_LETTERS = np.where(PROPERTIES & WORD, UNMARKED, np.uint32(ord(" ")))
_NEIGHBOR_RADIUS = 30
# Log odds in favor of the input's own letter in marked text, where changing a correct letter is the worse error.
_INPUT_BONUS = 1.0


@dataclass(frozen=True)
class ReferenceFeatures:
    """The features of a batch of rows, with one array row for each word or for each candidate."""

    word_ids: Positions
    word_features: Float32s
    characters: Positions
    ngrams: Positions
    candidate_features: Float32s

    row_word_offsets: Positions
    word_candidate_offsets: Positions
    word_ends: Positions
    word_keys: Keys
    mark_counts: Float32s
    """For each candidate, how often the word has each mark there in the training text."""
    dictionary_fractions: Float32s
    """For each candidate, the smoothed fraction of the word's listed forms that have each mark there."""
    candidate_positions: Positions
    is_in_marked_text: Mask
    """For each candidate, whether any neighboring word has a mark in the input."""

    def get_inputs(self, first_word: int, end_word: int) -> dict[str, Positions | Float32s]:
        """Return the network's inputs for a range of words, under the names that stored ONNX graphs use."""
        offsets = self.word_candidate_offsets[first_word : end_word + 1]
        candidates = slice(offsets[0], offsets[-1])
        return {
            "word_ids": self.word_ids[None, first_word:end_word],
            "word_numbers": self.word_features[None, first_word:end_word],
            "owners": np.repeat(np.arange(end_word - first_word), np.diff(offsets)),
            "characters": self.characters[candidates],
            "grams": self.ngrams[candidates],
            "candidate_numbers": self.candidate_features[candidates],
        }


def compute_features(texts: Texts, vocabulary: ModelVocabulary, views: Positions | None = None) -> ReferenceFeatures:
    """Compute the features of `texts`. `views` selects, for each row, a view of the vocabulary's counts."""
    start, end = find_word_spans(texts)
    positions = find_positions(texts.codes, IS_CANDIDATE)
    row_word_offsets = start.searchsorted(texts.offsets)
    candidate_offsets = np.append(positions.searchsorted(start), len(positions))
    word_rows, word_indexes = (
        np.repeat(np.arange(len(offsets) - 1), np.diff(offsets)) for offsets in (row_word_offsets, candidate_offsets)
    )

    keys, forms = compute_word_keys(texts.codes, start, end, UNMARKED), encode_forms(texts.codes, start, end)
    default_views = np.zeros(len(start), dtype=np.int64)
    word_views = default_views if views is None else views[word_rows]
    count_weights = vocabulary.counts.sum_weights(keys, forms, candidate_offsets, word_views)
    dictionary_weights = vocabulary.dictionary.table.sum_weights(keys, forms, candidate_offsets, default_views)
    by_mark, by_word = (np.concatenate(pair, axis=1) for pair in zip(count_weights, dictionary_weights, strict=True))
    totals = by_mark[:, :, :1] + by_mark[:, :, 1:2] + by_mark[:, :, 2:]
    fractions = np.divide(by_mark, totals + 0.5, dtype=np.float32).reshape(-1, 18)
    final_fractions = np.zeros((len(start), 18), dtype=np.float32)
    is_word_final = positions == end[word_indexes] - 1
    final_fractions[word_indexes[is_word_final]] = fractions[is_word_final]
    marked_rate, misspelled_rate = (
        _compute_local_rate(flags, row_word_offsets, word_rows)
        for flags in (forms != 0, by_word[:, 3, 0] > by_word[:, 3, 1] * 99)
    )

    # Each row is padded, so that no window below reads an adjacent row.
    codes = np.insert(texts.codes, np.repeat(texts.offsets, CONTEXT_RADIUS), 0)
    shifts = CONTEXT_RADIUS * (word_rows + 1)
    padded_start, padded_end, centers = start + shifts, end + shifts, positions + shifts[word_indexes]
    ranks = np.where(by_word[:, :3, 0].any(axis=1), vocabulary.ranks.find_indices(keys) + 1, 0)
    low, high = padded_start[word_indexes] - 1, padded_end[word_indexes] + 1
    ngrams = [
        _hash_to_slot(
            compute_word_keys(codes, np.maximum(centers - left, low), np.minimum(centers + right + 1, high), _LETTERS),
            NGRAM_SLOT_COUNT,
        )
        + np.minimum(left, centers - low) * 1009
        + index * 7919
        for index, (left, right) in enumerate(NGRAM_EXTENTS)
    ]
    windows = centers[:, None] + np.arange(-CONTEXT_RADIUS, CONTEXT_RADIUS + 1)
    return ReferenceFeatures(
        word_ids=_compute_word_ids(codes, padded_start, padded_end, ranks, forms, vocabulary.dictionary.get_tags(keys)),
        word_features=np.column_stack(
            [_scale_weights(by_word.reshape(-1, 12)), final_fractions, marked_rate, misspelled_rate]
        ),
        characters=CHARACTER_IDS[codes][windows].astype(np.int64),
        ngrams=_hash_to_slot(np.column_stack(ngrams), NGRAM_SLOT_COUNT),
        candidate_features=np.column_stack([_scale_weights(by_mark.reshape(-1, 18)), fractions]),
        row_word_offsets=row_word_offsets,
        word_candidate_offsets=candidate_offsets,
        word_ends=end,
        word_keys=keys,
        mark_counts=by_mark[:, 0] + by_mark[:, 2],
        dictionary_fractions=fractions[:, 9:12],
        candidate_positions=positions,
        is_in_marked_text=marked_rate[word_indexes] > 0,
    )


def add_input_bonus(scores: CandidateScores, texts: Texts, features: ReferenceFeatures) -> CandidateScores:
    """Return `scores` with a bonus for each candidate's input mark, where the neighboring words have marks."""
    is_input_mark = MARK[texts.codes[features.candidate_positions]][:, None] == np.arange(scores.shape[1])
    return np.asarray(scores + _INPUT_BONUS * (features.is_in_marked_text[:, None] & is_input_mark))


def _compute_word_ids(
    codes: Codes, start: Positions, end: Positions, ranks: Positions, forms: Keys, tags: Positions
) -> Positions:
    """Return each word's indexes into the embedding table, in the column order of `WORD_SLOT_COUNTS`."""
    is_first_upper, is_last_upper = (PROPERTIES[codes[position]] & UPPERCASE != 0 for position in (start, end - 1))
    separator_start = np.maximum(np.append(0, end)[:-1], start - 3)
    separator_end = np.minimum(np.append(start, len(codes))[1:], end + 3)
    columns = {
        "word": np.where(ranks < WORD_SLOT_COUNTS["word"], ranks, 0),
        "stem": compute_word_keys(codes, start, np.minimum(start + 5, end), UNMARKED),
        **{
            f"suffix_{length}": compute_word_keys(codes, np.maximum(end - length, start), end, UNMARKED)
            for length in (4, 3, 2)
        },
        "marked_suffix": compute_word_keys(codes, np.maximum(end - 2, start), end, LOWER),
        "shape": np.minimum(end - start, 15) * 8 + is_first_upper * 4 + is_last_upper * 2 + (forms != 0),
        "left_separator": compute_word_keys(codes, separator_start, start, FOLDED_PUNCTUATION),
        "right_separator": compute_word_keys(codes, end, separator_end, FOLDED_PUNCTUATION),
        "next_character": FOLDED_PUNCTUATION[codes[end]],
        "tags": tags,
    }
    slots = zip(WORD_SLOT_COUNTS.items(), _FIRST_SLOTS, strict=False)
    return np.column_stack([first + _hash_to_slot(columns[name], slot_count) for (name, slot_count), first in slots])


def _hash_to_slot(values: np.ndarray, slot_count: int) -> Positions:
    # NumPy vectorizes division by a scalar, but not the remainder.
    return np.asarray(values - values // slot_count * slot_count, dtype=np.int64)


def _scale_weights(weights: Float32s) -> Float32s:
    return np.log1p(weights) * np.float32(0.25)


def _compute_local_rate(flags: np.ndarray, row_word_offsets: Positions, word_rows: Positions) -> Float32s:
    """Return, for each word, the square root of the fraction of its neighbors in the row that have the flag."""
    indexes, sums = np.arange(len(flags)), compute_offsets(flags)
    first = np.maximum(indexes - _NEIGHBOR_RADIUS, row_word_offsets[word_rows])
    end = np.minimum(indexes + _NEIGHBOR_RADIUS + 1, row_word_offsets[word_rows + 1])
    return np.asarray(np.sqrt((sums[end] - sums[first]) / (end - first)), dtype=np.float32)
