"""The per-row counts of the restore track, with NFC normalization and the check that targets are aligned."""

import unicodedata
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from corpusgen.arrays.kernels import Bytes, Mask, Positions
from corpusgen.errors import UserError
from corpusgen.romanian.letters import BASE, COMMA_BELOW
from corpusgen.scoring.metrics.arrow_buffers import read_null_mask
from corpusgen.scoring.metrics.chunks import RowSpans, ScoringChunk
from corpusgen.scoring.metrics.count_kernel import COUNTS, MISALIGNED, TRAITS, ByteOffsets, Counts, count_rows

_NOT_MISSING = np.zeros(1, dtype=np.bool_)


class AlignmentError(UserError):
    """Two texts cannot be compared position by position."""

    def __init__(self, cause: str, row: int | None = None) -> None:
        super().__init__(cause, row)
        self.cause, self.row = cause, row

    def __str__(self) -> str:
        return self.cause if self.row is None else f"row {self.row}: {self.cause}"


@dataclass(frozen=True, eq=False)
class ChunkCounts:
    """The per-row counts of a chunk."""

    original_chunk: ScoringChunk
    counts: Counts
    violated: Mask
    """Whether each span of the chunk is violated."""

    @cached_property
    def chunk(self) -> ScoringChunk:
        """The chunk in NFC, whose positions the counts refer to."""
        return self.original_chunk.normalize_nfc()

    def get_column(self, name: str) -> Positions:
        """Return the count called `name` for each row."""
        return self.counts[:, COUNTS.index(name)]


def count_chunk(chunk: ScoringChunk, fold_cedillas: bool) -> ChunkCounts:
    """Count each row of `chunk`. Raises `AlignmentError` if a target differs from its input in more than marks."""
    counts, is_violated, statuses = _run_kernel(chunk, fold_cedillas)
    input_lengths = counts[:, 0].copy()
    if len(rows := np.flatnonzero(statuses)):
        # Few rows can be affected by NFC, so only those are normalized and counted again.
        selected = chunk.select_rows(rows)
        input_lengths[rows] = [*map(len, selected.inputs.to_pylist())]
    chunk.spans.validate_bounds(input_lengths, chunk.first_row)
    if len(rows):
        normalized = selected.normalize_nfc(chunk.first_row + rows)
        row_counts, row_violations, row_statuses = _run_kernel(normalized, fold_cedillas)
        for index in np.flatnonzero(row_statuses == MISALIGNED)[:1].tolist():
            cause = _describe_misalignment(normalized.inputs[index].as_py(), normalized.targets[index].as_py())
            raise AlignmentError(cause, chunk.first_row + int(rows[index]))
        counts[rows], is_violated[statuses[chunk.spans.row_indices] != 0] = row_counts, row_violations
    return ChunkCounts(chunk, counts, is_violated)


def count_single_row(texts: tuple[str, str, str], spans: RowSpans, fold_cedillas: bool) -> list[int] | None:
    """Count one input, target and prediction without building columns, or return None if that needs `count_chunk`."""
    try:
        x, y, p = map(str.encode, texts)
    except UnicodeEncodeError:
        return None
    data = np.frombuffer(x + y + p, np.uint8)
    offsets = np.array([0, len(x), len(x) + len(y), len(data)], np.uint64)
    offsets.setflags(write=False)
    counts, _, statuses = count_rows(
        data, offsets[:2], data, offsets[1:3], data, offsets[2:], _NOT_MISSING, spans.offsets, spans.start, spans.end,
        TRAITS, BASE, COMMA_BELOW, bool(fold_cedillas),
    )  # fmt: skip
    return None if statuses[0] else counts[0].tolist()


def _describe_misalignment(input: str, target: str) -> str:
    pairs = enumerate(zip(input, target, strict=False))
    index = next((index for index, (x, y) in pairs if x != y and not 0 < BASE[ord(x)] == BASE[ord(y)]), None)
    if index is None:
        difference = "one is a prefix of the other"
    else:
        x, y = (f"{text[index]!r} ({unicodedata.name(text[index], 'no name').lower()})" for text in (input, target))
        difference = f"character {index + 1} is {x} in the input and {y} in the target"
    if len(input) != len(target):
        difference += f", and their lengths are {len(input)} and {len(target)}"
    return (
        f"the target is not aligned with its input: {difference}. They may differ only in the marks of a, i, s and t; "
        "a target that also repairs the text belongs to the normalize track"
    )


def _run_kernel(chunk: ScoringChunk, fold_cedillas: bool) -> tuple[Counts, Mask, Bytes]:
    buffers = (array for column in (chunk.inputs, chunk.targets, chunk.predictions) for array in _get_buffers(column))
    is_missing = read_null_mask(chunk.predictions)
    spans = chunk.spans.offsets, chunk.spans.start, chunk.spans.end
    return count_rows(*buffers, is_missing, *spans, TRAITS, BASE, COMMA_BELOW, bool(fold_cedillas))  # type: ignore[call-arg, arg-type]


def _get_buffers(column: pa.LargeStringArray) -> tuple[Bytes, ByteOffsets]:
    """Return a column's UTF-8 and row offsets, always read-only so that Numba compiles one specialization."""
    _, offsets, data = (memoryview(buffer or b"").toreadonly() for buffer in column.buffers())
    return np.frombuffer(data, np.uint8), np.frombuffer(offsets, np.uint64, len(column) + 1, 8 * column.offset)
