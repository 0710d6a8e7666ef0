"""The protected spans of many rows, as flat arrays."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa

from corpusgen.arrays.arrow_output import (
    build_boolean_column,
    build_int32_column,
    build_label_column,
    build_list_column,
)
from corpusgen.arrays.kernels import Mask, Positions
from corpusgen.arrays.texts import Texts
from corpusgen.text.schema import SPAN_TYPE

_SPAN_LIST, _NO_STRUCTS = pa.list_(SPAN_TYPE), pa.nulls(0, SPAN_TYPE)


@dataclass(frozen=True, slots=True, eq=False)
class Spans:
    """Sorted, disjoint, non-empty ranges of positions in a `Texts`, each within one row."""

    start: Positions
    end: Positions
    kind: Positions
    """Indices into `kinds`."""
    frozen: Mask
    kinds: tuple[str, ...]

    @classmethod
    def create_empty(cls) -> Self:
        """Create an instance with no spans."""
        empty = np.empty(0, dtype=np.int64)
        return cls(empty, empty, empty, np.empty(0, dtype=np.bool_), ())

    @classmethod
    def from_arrow(cls, column: pa.Array | pa.ChunkedArray, texts: Texts) -> Self:
        """Read a `protected` column whose rows are `texts`. The offsets are not validated."""
        rows = column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
        spans = rows.flatten()
        row_starts = np.repeat(texts.offsets[:-1], rows.value_lengths().fill_null(0).to_numpy())
        kinds = spans.field("kind").dictionary_encode()
        return cls(
            row_starts + spans.field("start").to_numpy(),
            row_starts + spans.field("end").to_numpy(),
            kinds.indices.to_numpy().astype(np.int64),
            np.array(spans.field("frozen").to_numpy(zero_copy_only=False)),
            tuple(kinds.dictionary.to_pylist()),
        )

    def __len__(self) -> int:
        return len(self.start)

    def select(self, selection: Mask | Positions) -> Spans:
        """Return the spans selected by a mask or by indices."""
        return Spans(
            self.start[selection], self.end[selection], self.kind[selection], self.frozen[selection], self.kinds
        )

    def with_positions(self, start: Positions, end: Positions) -> Spans:
        """Return the same spans with new `start` and `end` positions."""
        return Spans(start, end, self.kind, self.frozen, self.kinds)

    def to_arrow(self, texts: Texts) -> pa.ListArray:
        """Build the `protected` column for `texts`, with offsets relative to the start of each row."""
        if not len(self):
            return _build_empty_column(len(texts))
        row_starts = texts.offsets[texts.find_rows(self.start)]
        fields = [
            build_int32_column(self.start - row_starts),
            build_int32_column(self.end - row_starts),
            build_label_column(self.kinds, self.kind),
        ]
        return build_list_column(
            np.searchsorted(self.start, texts.offsets), SPAN_TYPE, [*fields, build_boolean_column(self.frozen)]
        )


def _build_empty_column(row_count: int) -> pa.ListArray:
    offsets = pa.py_buffer(bytes(4 * (row_count + 1)))
    return pa.Array.from_buffers(_SPAN_LIST, row_count, [None, offsets], children=[_NO_STRUCTS])
