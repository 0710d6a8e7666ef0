"""A hashed linear model over word and letter n-grams, whose logits are mixed with the network's.

The network generalizes, but is too small and too costly to train to memorize a large corpus. This model does the
opposite. Stored models depend on every detail of its features.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from corpusgen.arrays.kernels import Keys, Mask, Positions
from corpusgen.labels.classes import UNMARKED
from corpusgen.models.reference.features import CONTEXT_RADIUS, WORD_SLOT_COUNTS, ReferenceFeatures
from corpusgen.models.reference.vocabulary import Float32s
from corpusgen.models.tagging.decoding import CandidateScores

CONTEXT_FILE = "context.npz"
WEIGHT_SCALE = 1 / 16
"""The logit of one unit of a stored weight."""
GROUP_COUNT = 5

_MIN_FREQUENT_COUNT = 8
_MIN_AMBIGUOUS_FRACTION = 0.002
_LETTER_NGRAM_EXTENTS = ((1, 1), (2, 2), (3, 3), (1, 3), (3, 1), (0, 5), (5, 0), (2, 5), (5, 2), (4, 1), (1, 4))
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_COLUMNS = {name: index for index, name in enumerate(WORD_SLOT_COUNTS)}


class ContextFeatures(NamedTuple):
    """The features of the candidates whose mark is ambiguous in the word counts."""

    candidates: Positions
    hashes: NDArray[np.uint32]
    """The feature hashes, of shape (candidates, features)."""
    has_three_classes: Mask
    """Whether the letter is an a, which also has the class â."""
    priors: Float32s
    """The log frequency of each mark in the word's counted forms."""
    groups: Positions
    """Each candidate's mixture group: 1 to 4, by word frequency and marks in the text. Other candidates have 0."""


@dataclass(frozen=True)
class ContextModel:
    """The linear model's weights, and the coefficients that mix and calibrate the logits."""

    weights: NDArray[np.int8]
    mixture: Float32s
    """A row for each of `ContextFeatures.groups`. The columns multiply the network, this model and the prior."""

    @classmethod
    def from_directory(cls, directory: Path) -> Self:
        """Load the `CONTEXT_FILE` of a model directory."""
        with np.load(directory / CONTEXT_FILE) as arrays:
            return cls(arrays["weights"], arrays["mixture"])

    def write(self, directory: Path) -> None:
        """Write the `CONTEXT_FILE` of a model directory."""
        np.savez_compressed(directory / CONTEXT_FILE, weights=self.weights, mixture=self.mixture)

    def compute_terms(self, scores: CandidateScores, features: ReferenceFeatures) -> tuple[Float32s, Positions]:
        """Return the logits to mix, of shape (candidates, classes, 3), and each candidate's row of `mixture`."""
        context = compute_context_features(features)
        slots = context.hashes & np.uint32(len(self.weights) - 1)
        logits = np.zeros((len(slots), 3), dtype=np.float32)
        logits[:, 1] = self.weights[slots].sum(axis=1) * WEIGHT_SCALE
        logits[:, 2] = np.where(context.has_three_classes, self.weights[slots ^ 1].sum(axis=1) * WEIGHT_SCALE, -20)
        terms, groups = np.zeros((*scores.shape, 3), dtype=np.float32), np.zeros(len(scores), dtype=np.int64)
        terms[:, :, 0], groups[context.candidates] = scores, context.groups
        # The class that keeps a foreign letter is scored like the best of the other three.
        terms[context.candidates, :3, 1] = logits - logits.max(axis=1, keepdims=True)
        terms[context.candidates, :3, 2] = context.priors - context.priors.max(axis=1, keepdims=True)
        return terms, groups

    def mix_scores(self, scores: CandidateScores, features: ReferenceFeatures) -> CandidateScores:
        """Return calibrated logits, from the network's `scores` for the candidates of `features`."""
        terms, groups = self.compute_terms(scores, features)
        return np.asarray((terms * self.mixture[groups, None]).sum(axis=2))


def compute_context_features(features: ReferenceFeatures) -> ContextFeatures:
    """Hash the n-grams around each candidate of an ambiguous or infrequent word. They ignore the input's marks."""
    counts = features.mark_counts
    totals = counts.sum(axis=1)
    is_ambiguous = (totals < _MIN_FREQUENT_COUNT) | (counts.max(axis=1) < (1 - _MIN_AMBIGUOUS_FRACTION) * totals)
    candidates = np.flatnonzero(is_ambiguous)
    counts, totals = counts[candidates], totals[candidates]
    is_frequent = totals >= _MIN_FREQUENT_COUNT
    words = features.word_candidate_offsets.searchsorted(candidates, side="right") - 1
    rows = features.row_word_offsets.searchsorted(words, side="right")
    neighbors = words + np.arange(-3, 4)[:, None]
    is_in_row = (features.row_word_offsets[rows - 1] <= neighbors) & (neighbors < features.row_word_offsets[rows])

    def gather_neighbors(values: np.ndarray) -> dict[int, Keys]:
        """Return the value of the word at each distance from a candidate's word, or 0 outside its row."""
        gathered = values.astype(np.uint64).take(neighbors, mode="clip") * is_in_row
        return dict(zip(range(-3, 4), gathered, strict=True))

    ids = features.word_ids
    left, right = (ids[words, _COLUMNS[name]] for name in ("left_separator", "right_separator"))
    word, suffix = gather_neighbors(features.word_keys), gather_neighbors(ids[:, _COLUMNS["suffix_2"]])
    tags = gather_neighbors(_combine_hashes(*ids[:, _COLUMNS["tags"] :].T[:4]))
    previous, following = _combine_hashes(word[-1], left), _combine_hashes(word[1], right)
    previous_tags, following_tags = (
        _combine_hashes(tags[-1], suffix[-1], left),
        _combine_hashes(tags[1], suffix[1], right),
    )
    letters = UNMARKED[features.characters[candidates]].T
    end_distance = features.word_ends[words] - features.candidate_positions[candidates]
    case = ids[words, _COLUMNS["shape"]] >> 1 & 3

    word_contexts = [
        (case,),
        (previous,),
        (following,),
        (previous, following),
        (previous, word[-2]),
        (following, word[2]),
        (word[-2],),
        (word[2],),
        (previous_tags,),
        (following_tags,),
        (left, right, case),
    ]
    identity = _combine_hashes(word[0], end_distance)
    # An infrequent word has too few contexts to learn from, so its letter n-grams replace them.
    hashes = [
        np.where(
            is_frequent,
            _combine_hashes(identity, *context),
            _combine_hashes(*letters[CONTEXT_RADIUS - before : CONTEXT_RADIUS + after + 1]),
        )
        for context, (before, after) in zip(word_contexts, _LETTER_NGRAM_EXTENTS, strict=True)
    ]
    # These features are shared by all words that have the same inflections and the candidate in the same position.
    ending = _combine_hashes(letters[CONTEXT_RADIUS], np.minimum(end_distance, 5), is_frequent | (end_distance == 1))
    inflection = _combine_hashes(ending, tags[0])
    hashes += [_combine_hashes(inflection, context) for context in (previous, following, previous_tags, following_tags)]
    hashes += [
        _combine_hashes(ending, *context)
        for context in (
            (previous, following),
            (previous, word[-2]),
            (following, word[2]),
            (previous, word[-2], word[-3]),
            (previous_tags, following_tags),
            (previous_tags, tags[-2]),
            (following_tags, tags[2]),
            (previous_tags, word[-2]),
            (following_tags, word[2]),
            (following, tags[2]),
            (previous, tags[-2]),
        )
    ]
    priors = np.log((counts + np.float32(0.2)) / (totals[:, None] + np.float32(0.6)))
    dictionary_fractions = features.dictionary_fractions[candidates].T > 0.1
    hashes.append(_combine_hashes(ending, case, *(-2 * priors.T).astype(np.int64), *dictionary_fractions))
    salted = (np.stack(hashes, axis=1) + np.arange(len(hashes), dtype=np.uint64)) * _MULTIPLIER
    return ContextFeatures(
        candidates,
        (salted >> np.uint64(32)).astype(np.uint32),
        letters[CONTEXT_RADIUS] == ord("a"),
        priors,
        1 + is_frequent + 2 * features.is_in_marked_text[candidates],
    )


def _combine_hashes(*columns: np.ndarray) -> Keys:
    """Return an order-dependent 64-bit hash of each row of the non-negative integer `columns`."""
    hashes = np.ones(len(columns[0]), dtype=np.uint64)
    for column in columns:
        hashes += column.astype(np.uint64, copy=False)
        hashes *= _MULTIPLIER
        hashes ^= hashes >> np.uint64(29)
    return hashes
