"""Real OCR errors at a requested character error rate.

Severity by itself cannot control the rate: the error counts of two lines at one severity differ severalfold, and
protection rejects some errors. So each row has an error budget. The row is recognized at a severity that is expected to
exceed the budget, and accepts whole misrecognized words in random order until the budget is used. Its other words are
unchanged.
"""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from corpusgen.arrays.kernels import Floats, Mask, Positions
from corpusgen.arrays.offsets import compute_offsets, expand_segment_indices
from corpusgen.arrays.randomness import RowRandom, sample_indices
from corpusgen.ocr.calibration import get_curve
from corpusgen.ocr.engine import OcrEngine
from corpusgen.ocr.error_budget import is_outlier, sample_error_budgets
from corpusgen.ocr.fonts import FONT_SIZES, Font
from corpusgen.ocr.line_breaking import MAX_LINE_LENGTH, find_line_spans
from corpusgen.ocr.recognition import LineRenderSpec, recognize_lines
from corpusgen.romanian.letters import COMMA_BELOW
from corpusgen.text.align import edits_between
from corpusgen.text.apply import filter_permitted_edits
from corpusgen.text.batch import Batch
from corpusgen.text.edits import DELETE, REPLACE, SWAP, Edits

MAX_ROUNDS = 4
# A row's target error count is its budget times the factor, plus the extra errors times the number of rounds so far.
_OVERSHOOT_FACTOR, _EXTRA_ERRORS_PER_ROUND = 1.25, 2.0
_MAX_TARGET_RATE = 0.45
# The smallest budget for which a row is recognized again, as a fraction of the expected errors of one line.
_MIN_RETRY_BUDGET_FRACTION = 0.7


@dataclass(frozen=True)
class OcrResult:
    """The OCR output `text` for one `line` of a `row`."""

    row: int
    line: LineRenderSpec
    text: str


class OcrRateController:
    """Renders, degrades and recognizes one batch. A row's result depends only on that row and on `random`."""

    def __init__(
        self, batch: Batch, random: RowRandom, engine: OcrEngine, fonts: list[Font], profiles: Mapping[Any, float]
    ) -> None:
        self.batch, self.random, self.engine = batch, random, engine
        self.results: list[OcrResult] = []
        """The results of all rounds so far."""

        font_indexes = sample_indices([1.0] * len(fonts), random.per_document("font"))
        size_indexes = sample_indices([1.0] * len(FONT_SIZES), random.per_document("size"))
        profile_indexes, profile_names = (
            sample_indices([*profiles.values()], random.per_document("profile")),
            [*profiles],
        )
        self._row_styles = [
            (fonts[font], FONT_SIZES[size], profile_names[profile])
            for font, size, profile in zip(font_indexes, size_indexes, profile_indexes, strict=True)
        ]
        self._position_rows = expand_segment_indices(batch.input.offsets)
        is_renderable = np.zeros(len(batch.input.codes), dtype=np.bool_)
        for index in np.unique(font_indexes):
            supported = [ord(character) for character in engine.alphabet & fonts[index].characters]
            is_renderable |= (font_indexes[self._position_rows] == index) & np.isin(batch.input.codes, supported)
        self._line_starts, self._line_ends = find_line_spans(batch, is_renderable)
        self._line_rows = self._position_rows[self._line_starts]
        self._is_reserved = np.zeros(len(is_renderable), dtype=np.bool_)

    def sample_edits(self, cer: float) -> Edits:
        """Return permitted edits whose expected count in each row is `cer` times its unfrozen length."""
        budgets, line_rows = sample_error_budgets(self.batch, self.random, cer), self._line_rows
        line_lengths = np.minimum(self.batch.count_unfrozen_characters(), MAX_LINE_LENGTH)
        min_retry_budgets = np.maximum(_MIN_RETRY_BUDGET_FRACTION * cer * line_lengths, 1)
        rate_scales = np.ones(len(line_rows))
        outliers = np.zeros(len(line_rows), dtype=np.bool_)
        edits, counts = Edits.create_empty(), Counter[str]()
        for round_index in range(MAX_ROUNDS):
            random, capacities = self.random.enter_scope(f"round {round_index}"), self._compute_line_capacities()
            if round_index:
                # A small remaining budget is randomly rounded to 0 or to the minimum, preserving its expected value.
                # This avoids most repeated recognitions.
                raised_budgets = np.maximum(budgets, min_retry_budgets)
                rounded_budgets = np.where(random.per_row("stake") * raised_budgets < budgets, raised_budgets, 0)
                budgets = np.where(self._sum_by_row(outliers) > 0, budgets, rounded_budgets)
                # In a long row, only as many lines are repeated as are expected to contain the remaining budget.
                sort_keys = random.at(self.batch.input, self._line_starts, "lines") - outliers
                capacities *= cer * _compute_row_prefix_sums(capacities, line_rows, sort_keys) < budgets[line_rows]
            lines = np.flatnonzero(capacities if round_index else budgets[line_rows])
            if not len(lines):
                continue
            target_errors = _OVERSHOOT_FACTOR * budgets + _EXTRA_ERRORS_PER_ROUND * (round_index + 1)
            target_rates = np.minimum(target_errors / np.maximum(self._sum_by_row(capacities), 1), _MAX_TARGET_RATE)
            counts["lines_read"] += len(lines)
            counts["lines_retried_gently"] += int(outliers[lines].sum())
            counts["lines_read_again"] += int((~outliers[lines]).sum()) if round_index else 0
            outputs, outliers[lines] = self._recognize_lines(lines, target_rates[line_rows] * rate_scales, random)
            rate_scales[lines] /= 1 + outliers[lines]
            proposed = edits_between(self.batch, self._line_starts[lines], self._line_ends[lines], outputs)
            accepted, budgets = self._accept_words(proposed, budgets, random)
            edits += accepted
        counts["rows_left_short"] = int((budgets >= 1).sum())
        return replace(edits, counts=+counts)

    def _sum_by_row(self, line_values: Mask | Positions) -> Floats:
        return np.bincount(self._line_rows, line_values, len(self.batch))

    def _compute_line_capacities(self) -> Positions:
        """Return the number of characters in each line that are neither protected nor in an accepted word."""
        prefix_counts = compute_offsets(((self.batch.edit_permissions == 0) & ~self._is_reserved).astype(np.int64))
        return prefix_counts[self._line_ends] - prefix_counts[self._line_starts]

    def _recognize_lines(self, line_indexes: Positions, rates: Floats, random: RowRandom) -> tuple[list[str], Mask]:
        """Return the OCR output of the selected lines, with outliers replaced by the input, and the outlier mask."""
        seeds = random.at(self.batch.input, self._line_starts[line_indexes], "damage") * 2**53
        lines = []
        for index, seed in zip(line_indexes, seeds, strict=True):
            font, size, profile = self._row_styles[self._line_rows[index]]
            text = self.batch.input.get_substring(self._line_starts[index], self._line_ends[index])
            severity = get_curve(self.engine, font, profile).compute_severity(rates[index])
            lines.append(LineRenderSpec(text, font, size, profile, severity, int(seed)))
        outputs = recognize_lines(self.engine, lines)
        self.results += map(OcrResult, self._line_rows[line_indexes].tolist(), lines, outputs, strict=True)
        outliers = np.array([is_outlier(line.text, output) for line, output in zip(lines, outputs, strict=True)])
        return [lines[index].text if outliers[index] else output for index, output in enumerate(outputs)], outliers

    def _accept_words(self, proposed: Edits, budgets: Floats, random: RowRandom) -> tuple[Edits, Floats]:
        """Accept misrecognized words up to each row's budget, and return their edits and the remaining budgets."""
        texts = self.batch.input
        word_starts, position_words = self._segment_words(proposed)
        word_count = len(word_starts)
        edits = filter_permitted_edits(self.batch, proposed, "ocr")
        # A subset of a word's edits is not real OCR output, so a partly rejected word keeps only mark changes in names.
        permitted_counts = np.bincount(position_words[edits.positions], minlength=word_count)
        is_complete = permitted_counts == np.bincount(position_words[proposed.positions], minlength=word_count)
        is_available = np.bincount(position_words, self._is_reserved, word_count) == 0
        edit_words, is_protected = position_words[edits.positions], self.batch.edit_permissions[edits.positions] != 0
        edits = edits.select(is_available[edit_words] & (is_complete[edit_words] | is_protected))
        # The engine often outputs ş for ș. That is not counted as an error, so such words are always accepted.
        is_cedilla = (edits.operations == REPLACE) & (
            COMMA_BELOW[edits.codes] == COMMA_BELOW[texts.codes[edits.positions]]
        )
        words, edit_groups = np.unique(position_words[edits.positions], return_inverse=True)
        costs = np.bincount(edit_groups, (edits.operations == SWAP) + 1 - is_cedilla, len(words))

        rows, sort_keys = self._position_rows[word_starts[words]], random.at(texts, word_starts[words], "order")
        remaining = budgets[rows] - _compute_row_prefix_sums(costs, rows, sort_keys)
        # The word that would exceed the budget is accepted with the probability that makes the expected cost exact.
        is_accepted = np.zeros(word_count, dtype=np.bool_)
        is_accepted[words] = (costs == 0) | (random.per_row("last word")[rows] * costs < remaining)
        self._is_reserved |= is_accepted[position_words]
        remaining_budgets = np.maximum(budgets - np.bincount(rows, costs, len(budgets)), 0)
        return edits.select(is_accepted[position_words[edits.positions]]), remaining_budgets

    def _segment_words(self, edits: Edits) -> tuple[Positions, Positions]:
        """Return each word's start and each position's word index. Words separated by an edited space are merged."""
        is_start = self.batch.input.codes == ord(" ")
        is_start[edits.positions[edits.operations <= DELETE]] = False
        is_start[edits.positions[edits.operations == SWAP] + 1] = False
        is_start[self._line_starts] = is_start[0] = True
        return np.flatnonzero(is_start), np.cumsum(is_start) - 1


def _compute_row_prefix_sums(values: Floats | Positions, rows: Positions, sort_keys: Floats) -> Floats:
    """Return the exclusive prefix sum of `values` within each row, in order of `sort_keys`. `rows` must be sorted."""
    order = np.lexsort((sort_keys, rows))
    totals = np.cumsum(values[order]) - values[order]
    prefix_sums = np.empty(len(rows))
    prefix_sums[order] = totals - totals[np.searchsorted(rows, rows)]
    return prefix_sums
