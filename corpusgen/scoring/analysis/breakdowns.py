"""Scores grouped by kind of row, word and span, with letter and word confusions."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from corpusgen.arrays.arrow_input import coerce_string_column
from corpusgen.arrays.hashing import compute_row_ids
from corpusgen.arrays.kernels import Positions
from corpusgen.arrays.texts import Texts
from corpusgen.romanian.letters import CODE_POINT_COUNT
from corpusgen.scoring.analysis.positions import PositionMasks
from corpusgen.scoring.analysis.train_vocabulary import TrainVocabulary
from corpusgen.scoring.metrics.count_kernel import Counts
from corpusgen.scoring.metrics.results import Result, compute_ratio

_MATRIX_LETTERS = "aăâiîsștț"
"""The rows and columns of the confusion matrix, case folded. One more row and column hold every other character."""
_UNEDITED_GROUP = "(untouched)"

_OTHER_INDEX = len(_MATRIX_LETTERS)
_MATRIX_INDICES = np.full(CODE_POINT_COUNT, _OTHER_INDEX, dtype=np.uint8)
_MATRIX_INDICES[[*map(ord, _MATRIX_LETTERS + _MATRIX_LETTERS.upper())]] = [*range(_OTHER_INDEX)] * 2

_REPORTED_CONFUSIONS = 20
# Beyond this many distinct confusions the rarest are dropped, which bounds the memory for a system that outputs noise.
_RETAINED_CONFUSIONS = 250_000


class Breakdowns:
    """Accumulates grouped counts chunk by chunk. The groups of a breakdown partition the rows, words or spans."""

    def __init__(self, track: type[Result], vocabulary: TrainVocabulary | None) -> None:
        self._track, self._vocabulary = track, vocabulary
        self._groups: dict[str, dict[str, Counter[str]]] = defaultdict(lambda: defaultdict(Counter))
        self._matrix = np.zeros((_OTHER_INDEX + 1, _OTHER_INDEX + 1), dtype=np.int64)
        self._confusions = [pl.DataFrame(schema={"target": pl.String, "prediction": pl.String, "count": pl.Int64})]
        self._failures: Counter[str] = Counter()

    def add_rows(self, rows: pa.Table, counts: Counts) -> None:
        """Add the per-row `counts` to the breakdowns by source and by traps, if `rows` come from a dataset."""
        columns = dict(zip(self._track.COUNTS, counts.T, strict=True))
        if "source" in rows.column_names:
            self._add_counts("source", *_encode_labels(rows["source"]), columns)
            has_trap = pc.not_equal(rows["id"], compute_row_ids(Texts.from_arrow(rows["clean"])).to_arrow())
            self._add_counts("traps", ("without", "with"), has_trap.to_numpy().astype(np.int64), columns)

    def add_positions(self, rows: pa.Table, masks: PositionMasks) -> None:
        """Add a restore-track chunk to the breakdowns by word and by span, the confusions and the failures."""
        is_wrong_word = masks.count_per_word(masks.is_wrong) > 0
        columns = {
            "words": np.ones(len(is_wrong_word), dtype=np.int64),
            "words_correct": ~is_wrong_word,
            "candidates": masks.count_per_word(masks.is_candidate),
            "candidates_correct": masks.count_per_word(masks.is_candidate & ~masks.is_wrong),
        }
        if self._vocabulary:
            groups = self._vocabulary.classify_words(masks.target.codes, *masks.word_spans)
            self._add_counts("vocabulary", TrainVocabulary.GROUPS, groups, columns)
        if "edits" in rows.column_names:
            self._add_counts("step", *_group_words_by_step(rows["edits"], masks), columns)
        if len(is_violated := masks.chunk_counts.violated):
            kinds = _encode_labels(pc.struct_field(pc.list_flatten(rows["protected"]), "kind"))
            self._add_counts("span_kind", *kinds, {"spans": np.ones(len(is_violated)), "spans_violated": is_violated})
        self._add_confusions(masks, np.flatnonzero(is_wrong_word & masks.is_aligned[masks.word_spans[0]]))
        self._add_failures(masks)

    def as_dict(self) -> dict[str, Any]:
        """Return each group's size and metrics and, on the restore track, the confusions and failures."""
        breakdowns = {
            breakdown: {group: self._compute_scores(counts) for group, counts in groups.items() if counts.total()}
            for breakdown, groups in self._groups.items()
        }
        if self._track.TRACK != "restore":
            return {"breakdowns": breakdowns}
        letters = [*_MATRIX_LETTERS, "other"]
        return {
            "breakdowns": breakdowns,
            "confusion_matrix": {
                letter: dict(zip(letters, row, strict=True))
                for letter, row in zip(letters, self._matrix.tolist(), strict=True)
            },
            "confusions": self._select_top_confusions(_REPORTED_CONFUSIONS).to_dicts(),
            "failures": dict(self._failures.most_common()),
        }

    def _compute_scores(self, counts: Mapping[str, int]) -> dict[str, float | None]:
        unit = next(name for name in ("rows", "words", "spans") if name in counts)
        return {unit: counts[unit]} | {
            name: compute_ratio(counts[metric.numerator], counts[metric.denominator])
            for name, metric in self._track.get_metrics().items()
            if metric.numerator in counts
        }

    def _add_counts(
        self, breakdown: str, group_names: Sequence[str], group_indices: Positions, columns: Mapping[str, Any]
    ) -> None:
        for column, values in columns.items():
            totals = np.bincount(group_indices, values, len(group_names)).tolist()
            for name, total in zip(group_names, totals, strict=True):
                self._groups[breakdown][name][column] += int(total)

    def _add_confusions(self, masks: PositionMasks, wrong_words: Positions) -> None:
        positions = np.flatnonzero(masks.is_candidate & masks.is_aligned)
        expected = masks.target.codes[positions]
        predicted = np.where(masks.is_wrong[positions], masks.prediction.codes[positions], expected)
        cells = _MATRIX_INDICES[expected] * len(self._matrix) + _MATRIX_INDICES[predicted]
        self._matrix += np.bincount(cells, minlength=self._matrix.size).reshape(self._matrix.shape)

        start, end = (bounds[wrong_words] for bounds in masks.word_spans)
        pairs = pl.DataFrame(
            {name: getattr(masks, name).extract_ranges(start, end).to_arrow() for name in ("target", "prediction")}
        )
        self._confusions.append(pairs.group_by("target", "prediction").agg(count=pl.len().cast(pl.Int64)))
        if sum(map(len, self._confusions)) > 2 * _RETAINED_CONFUSIONS:
            self._confusions = [self._select_top_confusions(_RETAINED_CONFUSIONS)]

    def _select_top_confusions(self, limit: int) -> pl.DataFrame:
        counts = pl.concat(self._confusions).group_by("target", "prediction").sum()
        return counts.sort("count", "target", "prediction", descending=[True, False, False]).head(limit)

    def _add_failures(self, masks: PositionMasks) -> None:
        chunk = masks.chunk_counts.chunk
        columns = (column.filter(masks.is_failed_row).to_pylist() for column in (chunk.inputs, chunk.predictions))
        self._failures.update(map(classify_failure, *columns, strict=True))


def classify_failure(input: str, prediction: str | None) -> str:
    """Return the reason why `prediction`, which is missing or not as long as `input`, fails its row."""
    if prediction is None:
        return "missing"
    if not prediction:
        return "empty"
    if len(prediction.strip()) == len(input.strip()):
        return "whitespace at the ends"
    return "longer" if len(prediction) > len(input) else "shorter"


def _encode_labels(labels: pa.ChunkedArray) -> tuple[list[str], Positions]:
    """Return the distinct labels, and each element's index into them."""
    encoded = coerce_string_column(labels).fill_null("").dictionary_encode()
    return encoded.dictionary.to_pylist(), encoded.indices.to_numpy().astype(np.int64)


def _group_words_by_step(edit_lists: pa.ChunkedArray, masks: PositionMasks) -> tuple[list[str], Positions]:
    """Return the step names, and for each word the index of the step of the first edit in it or adjacent to it."""
    edits = pc.list_flatten(edit_lists)
    step_names, step_indices = _encode_labels(pc.struct_field(edits, "step"))
    start, end = masks.word_spans
    groups = np.full(len(start), len(step_names))
    if len(edits):
        # One position of padding per row keeps an edit at the end of a row away from the next row's first word.
        row_starts = masks.target.offsets[:-1] + np.arange(len(edit_lists))
        origins = np.repeat(row_starts, pc.list_value_length(edit_lists).fill_null(0).to_numpy())
        edit_start, edit_end = (origins + pc.struct_field(edits, name).to_numpy() for name in ("start", "end"))
        padding = masks.target.find_rows(start)
        first_edit = np.searchsorted(edit_end, start + padding).clip(max=len(edits) - 1)
        is_edited = (edit_end[first_edit] >= start + padding) & (edit_start[first_edit] <= end + padding)
        groups[is_edited] = step_indices[first_edit[is_edited]]
    return [*step_names, _UNEDITED_GROUP], groups
