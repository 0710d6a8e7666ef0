"""Conversion of a batch to an Arrow table or to a `Row`."""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from corpusgen.arrays.arrow_output import build_int32_column, build_label_column, build_list_column
from corpusgen.arrays.kernels import Bytes, Codes, Positions, kernel
from corpusgen.text.batch import Batch, Origins
from corpusgen.text.schema import EDIT_TYPE, ROW_SCHEMA, Edit, Row, Span
from corpusgen.text.spans import Spans

type EditRanges = NDArray[np.int32]
"""An array with shape (fields of `EDIT_TYPE`, ranges). Steps are indices into `batch.steps`."""


def build_table(batch: Batch) -> pa.Table:
    """Convert a batch to a table with `ROW_SCHEMA`. The column `source` contains empty strings."""
    ranges, range_offsets = _compute_edit_ranges(batch)
    fields = [
        *map(build_int32_column, ranges[:-1].copy()),
        build_label_column(batch.steps, ranges[-1].astype(np.int64)),
    ]
    columns = [
        batch.ids.to_arrow(),
        batch.doc_ids.to_arrow(),
        build_label_column(("",), np.zeros(len(batch), dtype=np.int64)),
        batch.input.to_arrow(),
        batch.target.to_arrow(),
        batch.clean.to_arrow(),
        build_list_column(range_offsets, EDIT_TYPE, fields),
        compute_input_spans(batch).to_arrow(batch.input),
    ]
    return pa.Table.from_arrays(columns, schema=ROW_SCHEMA)


def build_row(batch: Batch) -> Row:
    """Convert a batch of exactly one row to a `Row`."""
    edits = [
        Edit(start=start, end=end, clean_start=clean_start, clean_end=clean_end, step=batch.steps[step])
        for start, end, clean_start, clean_end, step in _compute_edit_ranges(batch)[0].T.tolist()
    ]
    protected, spans = [], batch.spans
    if len(spans.start):
        fields = _find_input_starts(batch), spans.start, spans.end, spans.kind, spans.frozen
        protected = [
            Span(start=start, end=start + clean_end - clean_start, kind=spans.kinds[kind], frozen=frozen)
            for start, clean_start, clean_end, kind, frozen in zip(*map(np.ndarray.tolist, fields), strict=True)
        ]
    row_id = batch.ids.joined
    doc_id = row_id if batch.doc_ids is batch.ids else batch.doc_ids.joined
    return Row(row_id, doc_id, "", batch.input.joined, batch.target.joined, batch.clean.joined, edits, protected)


def compute_input_spans(batch: Batch) -> Spans:
    """Return the protected spans of a batch as positions in its input."""
    spans = batch.spans
    start = _find_input_starts(batch)
    return spans.with_positions(start, start + spans.end - spans.start)


def _find_input_starts(batch: Batch) -> Positions:
    is_resized = batch.input.offsets is not batch.clean.offsets
    return _map_positions(batch.origin, batch.spans.start) if is_resized else batch.spans.start


def _compute_edit_ranges(batch: Batch) -> tuple[EditRanges, NDArray[np.int32]]:
    target, clean = batch.target, batch.clean
    if target is clean:
        return np.empty((len(EDIT_TYPE), 0), dtype=np.int32), np.zeros(len(batch) + 1, dtype=np.int32)
    return _find_changed_ranges(
        target.codes, target.offsets, clean.codes, clean.offsets, batch.origin, batch.changed_by
    )


@kernel
def _map_positions(origin: Origins, clean_positions: Positions) -> Positions:
    mapped_positions = np.empty(len(clean_positions), dtype=np.int64)
    position = 0
    for index in range(len(clean_positions)):
        while origin[np.uint64(position)] != clean_positions[index]:
            position += 1
        mapped_positions[index] = position
    return mapped_positions


@kernel
def _find_changed_ranges(
    target: Codes, offsets: Positions, clean: Codes, clean_offsets: Positions, origin: Origins, changed_by: Bytes
) -> tuple[EditRanges, NDArray[np.int32]]:
    """Find the ranges where `target` differs from `clean`, and the offsets of the rows among them."""
    ranges = np.empty((5, len(target) + len(offsets)), dtype=np.int32)
    range_offsets = np.zeros(len(offsets), dtype=np.int32)
    count = 0
    for row in range(len(offsets) - 1):
        position, last = offsets[row], offsets[row + 1]
        clean_position, clean_last = clean_offsets[row], clean_offsets[row + 1]
        while True:
            while (
                position < last
                and origin[np.uint64(position)] == clean_position
                and target[np.uint64(position)] == clean[np.uint64(clean_position)]
            ):
                position, clean_position = position + 1, clean_position + 1
            if position == last and clean_position == clean_last:
                break
            start, clean_start, step = position, clean_position, 0
            while position < last and (origin[position] < 0 or target[position] != clean[origin[position]]):
                step = max(step, -origin[position])
                position += 1
            clean_position = origin[position] if position < last else clean_last
            for replaced in range(clean_start, clean_position):
                step = max(step, changed_by[replaced])
            # A later step may have reinserted the characters that an earlier step deleted.
            end, clean_end = position, clean_position
            while start < end and clean_start < clean_end and target[start] == clean[clean_start]:
                start += 1
                clean_start += 1
            while start < end and clean_start < clean_end and target[end - 1] == clean[clean_end - 1]:
                end -= 1
                clean_end -= 1
            if start < end or clean_start < clean_end:
                ranges[0, count], ranges[1, count] = start - offsets[row], end - offsets[row]
                ranges[2, count], ranges[3, count] = clean_start - clean_offsets[row], clean_end - clean_offsets[row]
                ranges[4, count] = step - 1
                count += 1
        range_offsets[row + 1] = count
    return ranges[:, :count], range_offsets
