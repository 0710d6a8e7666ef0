"""The restore track: a system corrects the marks and changes nothing else."""

import unicodedata
from collections.abc import Iterable, Mapping
from typing import Any

from corpusgen.arrays.arrow_input import Strings
from corpusgen.errors import UserError
from corpusgen.scoring.metrics.chunks import DocIds, PredictedStrings, Protected, RowSpans, iter_chunks
from corpusgen.scoring.metrics.count_kernel import COUNTS, LETTER_COUNTS, LETTERS
from corpusgen.scoring.metrics.counts import AlignmentError, count_chunk, count_single_row
from corpusgen.scoring.metrics.results import Metric, Result, compute_ratio


class LetterScore(dict[str, float | None]):
    """One letter's `precision`, `recall` and `f1`, by key or by attribute."""

    precision = property(lambda self: self["precision"])
    recall = property(lambda self: self["recall"])
    f1 = property(lambda self: self["f1"])


class Score(Result):
    """The metrics of the restore track. *Candidates* are the forms of a, i, s and t in the input."""

    TRACK = "restore"
    PRIMARY = "candidate_accuracy", "unwanted_edit_rate"
    HEADLINE = *PRIMARY, "overcorrection_rate"
    COUNTS = COUNTS

    candidate_accuracy = Metric("candidates_correct", "candidates", "Candidate accuracy")
    unwanted_edit_rate = Metric("non_candidates_changed", "non_candidates", "Unwanted edits", higher_is_better=False)
    overcorrection_rate = Metric("overcorrected", "correct_inputs", "Overcorrection", higher_is_better=False)
    aligned_unwanted_edit_rate = Metric(
        "aligned_non_candidates_changed",
        "aligned_non_candidates",
        "Unwanted edits, aligned rows",
        higher_is_better=False,
    )
    restoration_accuracy = Metric("restored", "restorable", "Restoration accuracy")
    span_violation_rate = Metric("spans_violated", "spans", "Span violations", higher_is_better=False)
    word_accuracy = Metric("words_correct", "words", "Word accuracy")
    candidate_word_accuracy = Metric("candidate_words_correct", "candidate_words", "Candidate word accuracy")
    char_accuracy = Metric("chars_correct", "chars", "Character accuracy")
    diacritic_error_rate = Metric("candidates_wrong", "candidates", "Diacritic error rate", higher_is_better=False)

    @property
    def letters(self) -> dict[str, LetterScore]:
        """The scores of ă, â, î, ș and ț, case folded."""
        return {letter: self._score_letter(letter) for letter in LETTERS}

    def as_dict(self) -> dict[str, Any]:
        """Return the scores, including `letters`, as JSON values."""
        return super().as_dict() | {"letters": self.letters}

    def _score_letter(self, letter: str) -> LetterScore:
        expected, predicted, correct = (self.counts[f"{letter}_{name}"] for name in LETTER_COUNTS)
        return LetterScore(
            precision=compute_ratio(correct, predicted),
            recall=compute_ratio(correct, expected),
            f1=compute_ratio(2 * correct, expected + predicted),
        )


def score(
    inputs: Strings,
    targets: Strings,
    predictions: PredictedStrings,
    protected: Protected | None = None,
    *,
    doc_ids: DocIds | None = None,
    fold_cedillas: bool = False,
) -> Score:
    """Score a restorer's predictions on the restore track.

    Each column is a list, an Arrow column, a polars or pandas Series, or a `datasets` column. Rows match by index.

    Args:
        inputs: The texts that the restorer received.
        targets: The inputs with the correct marks.
        predictions: The restorer's outputs. One that is None, or not as long as its input, is a failed row and counts
            as wrong at every position.
        protected: Each row's protected spans, as mappings with `start` and `end` in code points of the input.
        doc_ids: Each row's document id, a string or an integer. Required for `intervals` and `compare`.
        fold_cedillas: Whether to accept a predicted ş or ţ for ș or ț.

    Returns:
        Every metric of the restore track.

    Raises:
        AlignmentError: A target differs from its input in more than marks.
        UserError: An argument is not a column of strings, the row counts differ, or a span is invalid.
    """
    chunks = iter_chunks(inputs, targets, predictions, protected, doc_ids)
    chunk_counts = ((count_chunk(chunk, fold_cedillas).counts, chunk.doc_ids) for chunk in chunks)
    return Score.from_chunk_counts(chunk_counts, fold_cedillas, by_document=doc_ids is not None)


def score_row(
    input: str,
    target: str,
    prediction: str,
    protected: Iterable[Mapping[str, Any]] | None = None,
    *,
    fold_cedillas: bool = False,
) -> Score:
    """Score one row on the restore track.

    Args:
        input: The text that the restorer received.
        target: The input with the correct marks.
        prediction: The restorer's output.
        protected: The row's protected spans, as mappings with `start` and `end` in code points of `input`.
        fold_cedillas: Whether to accept a predicted ş or ţ for ș or ț.

    Returns:
        Every metric of the restore track.

    Raises:
        AlignmentError: `prediction` is None or inserts or deletes characters, or `target` differs from `input` in more
            than marks.
        UserError: A text is not a string, or a span is invalid.
    """
    if prediction is None:
        raise AlignmentError("the prediction is missing")
    for name, text in (("input", input), ("target", target), ("prediction", prediction)):
        if not isinstance(text, str):
            raise UserError(f"{name} must be a string, got {type(text).__name__}; use score for several rows")
    spans = RowSpans.from_single_row([] if protected is None else protected, len(input))
    if spans and (counts := count_single_row((input, target, prediction), spans, fold_cedillas)):
        result = Score(dict(zip(COUNTS, counts, strict=True)), fold_cedillas)
    else:
        result = score([input], [target], [prediction], [protected], fold_cedillas=fold_cedillas)
    if result.failed_rows:
        length = len(unicodedata.normalize("NFC", prediction))
        raise AlignmentError(
            f"the prediction has {length} characters and the input {result.counts['chars']}: a restorer may not insert "
            "or delete. `score` counts such a row as failed, and `score_normalized` allows it"
        )
    return result
