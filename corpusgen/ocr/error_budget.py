"""OCR error counting, and the distribution of a requested error rate over rows."""

import numpy as np
from rapidfuzz.distance import Levenshtein

from corpusgen.arrays.kernels import Floats
from corpusgen.arrays.randomness import RowRandom
from corpusgen.ocr.line_breaking import MAX_LINE_LENGTH
from corpusgen.romanian.letters import CEDILLA_LETTERS, COMMA_BELOW
from corpusgen.text.batch import Batch

_FOLD_CEDILLAS = {ord(letter): int(COMMA_BELOW[ord(letter)]) for letter in CEDILLA_LETTERS}


def sample_error_budgets(batch: Batch, random: RowRandom, cer: float) -> Floats:
    """Return each row's expected error count: `cer` times its unfrozen length, times a factor from 0.5 to 1.5.

    The factor's variance decreases with the row's line count, as that of a mean over lines would. It is sampled per
    row, because sampling per document would bias the rate of a corpus with few documents.
    """
    lengths = batch.count_unfrozen_characters()
    line_counts = np.maximum(lengths / MAX_LINE_LENGTH, 1)
    return np.asarray(cer * lengths * (1 + (random.per_row("share") - 0.5) / np.sqrt(line_counts)))


def count_errors(text: str, ocr_output: str) -> int:
    """Return the Levenshtein distance between `text` and `ocr_output`, with cedillas folded."""
    return Levenshtein.distance(text.translate(_FOLD_CEDILLAS), ocr_output.translate(_FOLD_CEDILLAS))


def is_outlier(text: str, ocr_output: str) -> bool:
    """Return whether `ocr_output` is empty, or has more errors than 60% of the length of `text` plus 3."""
    return not ocr_output or count_errors(text, ocr_output) > 0.6 * len(text) + 3
