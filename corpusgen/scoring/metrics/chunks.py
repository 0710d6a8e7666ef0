"""Validation of the caller's columns, and their division into chunks that fit the CPU cache."""

import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sized
from dataclasses import dataclass, replace
from operator import le, lt
from typing import Any, Self

import numpy as np
import pyarrow as pa

from corpusgen.arrays.arrow_input import Strings, coerce_column, coerce_string_column, split_into_chunks
from corpusgen.arrays.kernels import Positions
from corpusgen.arrays.offsets import compute_offsets, expand_ranges, expand_segment_indices
from corpusgen.arrays.texts import Texts
from corpusgen.errors import UserError
from corpusgen.scoring.metrics.arrow_buffers import read_integers, read_null_mask, wrap_indices, wrap_utf8

type Column = pa.Array | pa.ChunkedArray
type PredictedStrings = Iterable[str | None] | Column
"""As `Strings`, with None or NaN for a missing prediction."""
type DocIds = Strings | Iterable[int]
type Protected = Iterable[Iterable[Mapping[str, Any]] | None] | Column
"""Each row's spans. Only `start` and `end` are read; they count code points of the input before normalization."""

# A column is made contiguous this many rows at a time, so that it is never copied in full.
_BLOCK_ROWS = 1 << 13
_CHUNK_BYTES = 1 << 20
_SPAN_FORMAT_MESSAGE = 'protected must hold a list of spans for each row, such as [[{"start": 3, "end": 10}], []]'


@dataclass(frozen=True, slots=True, eq=False)
class RowSpans:
    """Row `i` has the spans `offsets[i]:offsets[i + 1]`, whose `start` and `end` are relative to that row."""

    offsets: Positions
    start: Positions
    end: Positions

    @classmethod
    def from_arrow(cls, lists: Column) -> Self:
        """Read a column of span lists. Raises `UserError` if a span lacks an integer `start` or `end`."""
        lists = lists.combine_chunks() if isinstance(lists, pa.ChunkedArray) else lists
        try:
            lengths = lists.value_lengths()
            offsets = compute_offsets(read_integers(lengths.fill_null(0) if lengths.null_count else lengths))
            if not offsets[-1]:
                return cls.create_empty(len(lists))
            spans = lists.flatten()
            fields = [spans.field(name) for name in ("start", "end")]
        except AttributeError, KeyError:
            raise UserError(_SPAN_FORMAT_MESSAGE) from None
        if spans.null_count or any(field.null_count or not pa.types.is_integer(field.type) for field in fields):
            raise UserError(f"a span's start and end must be integers: {_SPAN_FORMAT_MESSAGE}")
        return cls(offsets, *map(read_integers, fields))

    @classmethod
    def create_empty(cls, row_count: int) -> Self:
        """Return `row_count` rows without spans."""
        empty = np.empty(0, dtype=np.int64)
        return cls(np.zeros(row_count + 1, dtype=np.int64), empty, empty)

    @classmethod
    def from_single_row(cls, spans: object, row_length: int) -> Self | None:
        """Read one row's spans without Arrow, or return None unless `spans` is a list of valid spans."""
        if not isinstance(spans, list):
            return None
        try:
            start, end = [span["start"] for span in spans], [span["end"] for span in spans]
        except KeyError, TypeError, IndexError:
            return None
        if {*map(type, start + end)} - {int} or not all(map(le, [0, *end], [*start, row_length], strict=True)):
            return None
        if not all(map(lt, start, end, strict=True)):
            return None
        values = np.array([0, len(start), *start, *end], dtype=np.int64)
        return cls(values[:2], values[2 : 2 + len(start)], values[2 + len(start) :])

    @property
    def row_indices(self) -> Positions:
        """The row index of each span."""
        return expand_segment_indices(self.offsets)

    def validate_bounds(self, row_lengths: Positions, first_row: int) -> None:
        """Raise `UserError` for a span that is empty, out of order, overlapping or outside its row."""
        if not len(self.start):
            return
        rows = self.row_indices
        is_invalid = (self.start < 0) | (self.end <= self.start) | (self.end > row_lengths[rows])
        is_invalid[1:] |= (rows[1:] == rows[:-1]) & (self.start[1:] < self.end[:-1])
        if is_invalid.any():
            span = is_invalid.argmax()
            raise UserError(
                f"row {first_row + rows[span]}: invalid protected span {self.start[span]}:{self.end[span]} in an input "
                f"of {row_lengths[rows[span]]} characters; spans must be sorted, disjoint, non-empty and in bounds"
            )

    def select_rows(self, rows: Positions) -> RowSpans:
        """Return the spans of the rows with the indices `rows`."""
        first, last = self.offsets[rows], self.offsets[rows + 1]
        spans = expand_ranges(first, last)
        return RowSpans(compute_offsets(last - first), self.start[spans], self.end[spans])

    def map_to_nfc(self, original: Texts, normalized: Texts, row_numbers: Positions) -> RowSpans:
        """Return the valid spans of `original` with their offsets mapped to `normalized`, its NFC form."""
        start, end = self.start.copy(), self.end.copy()
        for span, row in enumerate(self.row_indices.tolist()):
            text, normalized_text = original[row], normalized[row]
            for bounds in (start, end) if text != normalized_text else ():
                head, tail = (unicodedata.normalize("NFC", s) for s in (text[: bounds[span]], text[bounds[span] :]))
                if head + tail != normalized_text:
                    raise UserError(
                        f"row {row_numbers[row]}: the protected span {self.start[span]}:{self.end[span]} separates a "
                        "letter from its combining mark; offsets count the code points of the input as it is passed"
                    )
                bounds[span] = len(head)
        return RowSpans(self.offsets, start, end)


@dataclass(frozen=True, slots=True, eq=False)
class ScoringChunk:
    """Consecutive rows to score. Only predictions can be null."""

    first_row: int
    """The index of the chunk's first row in the full columns."""
    inputs: pa.LargeStringArray
    targets: pa.LargeStringArray
    predictions: pa.LargeStringArray
    spans: RowSpans
    doc_ids: pa.LargeStringArray | None

    def __len__(self) -> int:
        return len(self.inputs)

    def select_rows(self, rows: Positions) -> ScoringChunk:
        """Return the rows with the indices `rows`, without their document ids."""
        inputs, targets, predictions = (
            column.take(wrap_indices(rows)) for column in (self.inputs, self.targets, self.predictions)
        )
        return ScoringChunk(self.first_row, inputs, targets, predictions, self.spans.select_rows(rows), None)

    def normalize_nfc(self, row_numbers: Positions | None = None) -> ScoringChunk:
        """Return the rows in NFC with their spans mapped. Errors cite `row_numbers`, by default from `first_row`."""
        if row_numbers is None:
            row_numbers = self.first_row + np.arange(len(self))
        original = Texts.from_arrow(self.inputs)
        normalized = original.normalize_nfc()
        is_unchanged = normalized is original
        return replace(
            self,
            inputs=self.inputs if is_unchanged else wrap_utf8(*normalized.utf8),
            targets=normalize_column_nfc(self.targets),
            predictions=normalize_column_nfc(self.predictions),
            spans=self.spans if is_unchanged else self.spans.map_to_nfc(original, normalized, row_numbers),
        )


def decode_column(column: pa.LargeStringArray) -> Texts:
    """Decode `column`, with an empty string for each null."""
    return Texts.from_arrow(column.fill_null("") if column.null_count else column)


def slice_block(column: Column, start: int, row_count: int) -> pa.LargeStringArray:
    """Return up to `row_count` strings from index `start` as one contiguous array."""
    block = column.slice(start, row_count)
    # A cast imports pyarrow.compute, even where it changes nothing.
    is_chunked = isinstance(block, pa.ChunkedArray) and block.type == pa.large_string()
    return coerce_string_column(block.combine_chunks() if is_chunked else block)


def normalize_column_nfc(column: pa.LargeStringArray) -> pa.LargeStringArray:
    """Return `column` in NFC, with its nulls preserved."""
    original = decode_column(column)
    if (normalized := original.normalize_nfc()) is original:
        return column
    return wrap_utf8(*normalized.utf8, ~read_null_mask(column))


def iter_chunks(
    inputs: Strings,
    targets: Strings,
    predictions: PredictedStrings,
    protected: Protected | None = None,
    doc_ids: DocIds | None = None,
    first_row: int = 0,
) -> Iterator[ScoringChunk]:
    """Validate the columns and yield all their rows in order, as chunks whose row indices start at `first_row`."""
    arguments: dict[str, object] = {"inputs": inputs, "targets": targets, "predictions": predictions}
    if doc_ids is not None:
        arguments["doc_ids"] = doc_ids
    columns = {name: validate_string_column(name, strings) for name, strings in arguments.items()}
    span_lists = None if protected is None else _coerce_span_lists(protected)
    _validate_row_counts(columns if span_lists is None else columns | {"protected": span_lists})
    for block_start in range(0, len(columns["inputs"]), _BLOCK_ROWS):
        block = {name: slice_block(column, block_start, _BLOCK_ROWS) for name, column in columns.items()}
        for rows in split_into_chunks(block["targets"], _CHUNK_BYTES):
            chunk = {name: column[rows] for name, column in block.items()}
            start, row_count = block_start + rows.start, rows.stop - rows.start
            if span_lists is None:
                spans = RowSpans.create_empty(row_count)
            else:
                spans = RowSpans.from_arrow(span_lists.slice(start, row_count))
            yield ScoringChunk(
                first_row + start, chunk["inputs"], chunk["targets"], chunk["predictions"], spans, chunk.get("doc_ids")
            )


def validate_string_column(name: str, strings: object) -> Column:
    """Convert the argument called `name` to an Arrow column of strings.

    Args:
        name: The parameter name for error messages. Only `predictions` may hold nulls, and only `doc_ids` integers.
        strings: A list or column.

    Returns:
        The column, without copying where `strings` is already backed by Arrow.

    Raises:
        UserError: `strings` is not a list or column of strings, or holds a null that is not allowed.
    """
    try:
        column = coerce_column(strings)
        value_type = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
        if column.null_count == len(column):
            column = pa.nulls(len(column))
        elif name == "doc_ids" and pa.types.is_integer(value_type):
            column = column.cast(value_type).cast(pa.large_string())
        if column.type not in (pa.string(), pa.large_string()):
            coerce_string_column(column.slice(0, 0))
    except UserError as error:
        raise UserError(f"{name}: {error}") from None
    if name != "predictions" and column.null_count:
        raise UserError(f"{name}: row {column.is_null().index(True).as_py()} is null; only a prediction may be missing")
    return column


def _coerce_span_lists(protected: Protected) -> Column:
    try:
        lists = coerce_column(protected)
    except UserError:
        raise UserError(_SPAN_FORMAT_MESSAGE) from None
    return lists.cast(pa.list_(pa.null())) if pa.types.is_null(lists.type) else lists


def _validate_row_counts(columns: Mapping[str, Sized]) -> None:
    if len({len(column) for column in columns.values()}) > 1:
        sizes = ", ".join(f"{len(column):,} {name}" for name, column in columns.items())
        raise UserError(f"the row counts differ: {sizes}; pass None for a missing prediction")
