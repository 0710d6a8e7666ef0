"""The edit policy, which decides which of a restorer's proposed marks are applied to a document."""

from typing import NamedTuple

import numpy as np

from corpusgen.arrays.kernels import Codes, Floats, Mask, Positions
from corpusgen.arrays.offsets import compute_offsets, find_positions
from corpusgen.arrays.texts import Texts
from corpusgen.arrays.unicode import IS_UPPERCASE, LOWER
from corpusgen.arrays.words import compute_word_keys, find_word_spans
from corpusgen.errors import UserError
from corpusgen.labels.classes import IS_CANDIDATE, IS_LOOK_ALIKE, MARK, decode_classes
from corpusgen.models.projection import ProjectedRestorer
from corpusgen.models.restorer import Restorer
from corpusgen.models.tagging.decoding import compute_probabilities
from corpusgen.protect.lexicon_lookup import load_case_counts
from corpusgen.romanian.letters import COMMA_BELOW

CONTEXT_WORDS = 40
"""The context radius, in words, used to measure how fully a passage is marked."""
MARKED_LOG_ODDS = 5.0
"""The log odds against a word's spelling that are needed to add a mark to it in a fully marked passage."""
NAME_FACTOR = 1.5
"""The factor on `MARKED_LOG_ODDS` for a capitalized word, since a name can have any spelling."""
MISSING_WEIGHT = 12.0
"""The weight of a word with a missing mark, relative to that of a marked word."""
MISSING_LOG_ODDS = 2.0
"""The log odds against a word's spelling from which it counts as lacking a mark."""

# A restorer without probabilities gets one of two log odds for each word, depending on the lexicon's counts.
_CONFIRMED_LOG_ODDS, _UNCONFIRMED_LOG_ODDS = 20.0, 0.5
_MIN_COUNT_RATIO = 20
_MIN_PROBABILITY = 1e-12


class Proposal(NamedTuple):
    """A restorer's output for a batch, as one value for each character."""

    codes: Codes
    confidence: Floats | None
    """The probability of each proposed character, or None if the restorer has no probabilities."""
    input_probability: Floats | None
    """The probability of each input character."""


class EditPolicy:
    """Runs a restorer on the consecutive batches of one document, and filters its changes.

    Args:
        restorer: The restorer. It has probabilities if it has a method `compute_scores`, as `tag_candidates` takes.
        fix_marks: Whether the restorer may remove and change marks, and add them however marked a passage is.
        min_confidence: The probability that every decision in a word must reach for the word to change.

    Raises:
        UserError: `min_confidence` is not between 0 and 1, or it is positive and the restorer has no probabilities.
    """

    def __init__(self, restorer: Restorer, *, fix_marks: bool = False, min_confidence: float = 0.0) -> None:
        self.projected = ProjectedRestorer(restorer)
        self._compute_scores = getattr(restorer, "compute_scores", None)
        self._fix_marks, self._min_confidence = fix_marks, min_confidence
        if not isinstance(min_confidence, int | float) or not 0 <= min_confidence <= 1:
            raise UserError(f"min_confidence must be a probability between 0 and 1, got {min_confidence!r}")
        if min_confidence and not self._compute_scores:
            raise UserError(
                f"min_confidence needs a model that reports probabilities, such as reference; {restorer.name} does not"
            )
        self.reset_context()

    def reset_context(self) -> None:
        """Start a new document."""
        self._context = np.zeros((2, 0), dtype=np.bool_)
        """Whether each of the last `CONTEXT_WORDS` words had a mark (row 0) and lacked one (row 1)."""

    def select_edits(self, texts: Texts, is_editable: Mask) -> tuple[Codes, Floats]:
        """Return the restored characters of `texts`, and the confidence of each one's word (NaN if unknown)."""
        proposal = self.propose_marks(texts)
        codes = np.where(is_editable, proposal.codes, texts.codes)
        start, end = find_word_spans(texts)
        confidence = np.full(len(codes), np.nan)
        if not len(start):
            return codes, confidence
        is_accepted = np.ones(len(start), dtype=np.bool_)
        fallback = texts.codes
        if not self._fix_marks:
            is_accepted, codes, fallback = self._filter_by_log_odds(texts, proposal, codes, is_editable, start, end)
        changed = np.flatnonzero(codes != texts.codes)
        words = start.searchsorted(changed, side="right") - 1
        if proposal.confidence is not None:
            word_confidence = np.minimum.reduceat(proposal.confidence, start)
            is_accepted &= word_confidence >= self._min_confidence
            confidence[changed] = word_confidence[words]
        codes[changed] = np.where(is_accepted[words], codes[changed], fallback[changed])
        return codes, confidence

    def propose_marks(self, texts: Texts) -> Proposal:
        """Run the restorer on `texts`."""
        if not self._compute_scores:
            return Proposal(self.projected.predict(texts).texts.codes, None, None)
        codes, confidence, input_probability = texts.codes.copy(), np.ones(len(texts.codes)), np.ones(len(texts.codes))
        if len(positions := find_positions(texts.codes, IS_CANDIDATE)):
            probabilities = compute_probabilities(texts, self._compute_scores)
            codes[positions] = decode_classes(texts, positions, probabilities.argmax(axis=1))
            confidence[positions] = probabilities.max(axis=1)
            input_probability[positions] = probabilities[np.arange(len(positions)), MARK[texts.codes[positions]]]
        return Proposal(codes, confidence, input_probability)

    def _filter_by_log_odds(
        self, texts: Texts, proposal: Proposal, codes: Codes, is_editable: Mask, start: Positions, end: Positions
    ) -> tuple[Mask, Codes, Codes]:
        """Return a mask of the words that may gain marks, their proposed characters, and the fallback characters."""

        def reduce_any(mask: Mask) -> Mask:
            return np.asarray(
                np.logical_or.reduceat(np.append(mask, False), np.column_stack((start, end)).ravel())[::2]
            )

        has_mark, is_changed = MARK[texts.codes] != 0, codes != texts.codes
        is_look_alike = IS_LOOK_ALIKE[texts.codes]
        # A word with a letter of another language (Erdoğan, Sánchez) is not Romanian.
        is_foreign = reduce_any((texts.codes > 0x7F) & ~IS_CANDIDATE[texts.codes])
        is_changed &= ~is_foreign[np.maximum(start.searchsorted(np.arange(len(codes)), side="right") - 1, 0)]
        # A cedilla becomes a comma, and a look-alike becomes a marked letter. Neither is ever removed.
        fallback = np.where(is_changed, COMMA_BELOW[texts.codes], texts.codes)
        fallback = np.where(is_changed & is_look_alike & (MARK[codes] != 0), codes, fallback)
        is_added = is_changed & ~has_mark
        is_contradicted = reduce_any(is_changed & has_mark & ~is_look_alike & (MARK[codes] != MARK[texts.codes]))
        codes = np.where(is_added, codes, fallback)

        if proposal.input_probability is None:
            log_odds = _estimate_log_odds(fallback, codes, start, end)
        else:
            probability = np.minimum.reduceat(np.where(is_added, proposal.input_probability, 1), start)
            probability = probability.clip(_MIN_PROBABILITY, 1 - _MIN_PROBABILITY)
            log_odds = np.log((1 - probability) / probability)
        is_marked = reduce_any(has_mark & is_editable)
        is_missing = reduce_any(is_added) & (log_odds >= MISSING_LOG_ODDS)
        markedness = self._measure_markedness(texts, start, is_marked, is_missing)
        threshold = MARKED_LOG_ODDS * markedness * np.where(IS_UPPERCASE[texts.codes[start]], NAME_FACTOR, 1)
        return ((markedness == 0) | (log_odds >= threshold)) & ~is_contradicted, codes, fallback

    def _measure_markedness(self, texts: Texts, start: Positions, is_marked: Mask, is_missing: Mask) -> Floats:
        """Return, for each word, a value from 0 if the words around it are unmarked to 1 if they are fully marked.

        The context extends into earlier rows but not into later ones, so that a stream needs no lookahead.
        """
        context_length = self._context.shape[1]
        flags = np.concatenate((self._context, (is_marked, is_missing)), axis=1)
        self._context = flags[:, -CONTEXT_WORDS:]
        marked_sums, missing_sums = (
            compute_offsets(flags[0].astype(np.int64)),
            compute_offsets(flags[1].astype(np.int64)),
        )
        row_words, rows = start.searchsorted(texts.offsets) + context_length, texts.find_rows(start)
        words = np.arange(len(start)) + context_length
        first, last = np.maximum(words - CONTEXT_WORDS, 0), np.minimum(words + CONTEXT_WORDS + 1, row_words[rows + 1])
        marked_count, missing_count = marked_sums[last] - marked_sums[first], missing_sums[last] - missing_sums[first]
        markedness = marked_count / np.maximum(marked_count + MISSING_WEIGHT * (missing_count - is_missing), 1)
        # A row that has no mark and lacks several is unmarked, whatever precedes it.
        is_unmarked_row = (np.diff(marked_sums[row_words]) == 0) & (np.diff(missing_sums[row_words]) >= 2)
        return np.where(is_unmarked_row[rows], 0.0, markedness)


def _estimate_log_odds(input_codes: Codes, output_codes: Codes, start: Positions, end: Positions) -> Floats:
    """Return high log odds for each word whose output form is far more frequent in the lexicon than its input form."""
    index, counts = load_case_counts()
    input_count, output_count = (
        np.where(entries >= 0, counts[:, entries].sum(axis=0), 0)
        for codes in (input_codes, output_codes)
        for entries in [index.find_indices(compute_word_keys(codes, start, end, LOWER))]
    )
    return np.where(output_count > _MIN_COUNT_RATIO * input_count, _CONFIRMED_LOG_ODDS, _UNCONFIRMED_LOG_ODDS)
