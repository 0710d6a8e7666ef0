"""Coercion of lists and columns to Arrow, and their division into chunks."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa

from corpusgen.arrays.kernels import Bytes, Positions
from corpusgen.errors import UserError

type Strings = Iterable[str] | pa.Array | pa.ChunkedArray
"""A list or other iterable of strings, an Arrow column, or a polars or pandas Series."""

CHUNK_BYTES = 1 << 18
"""The default chunk size. The arrays derived from one chunk fit in the CPU cache."""


def coerce_column(values: object) -> pa.Array | pa.ChunkedArray:
    """Convert a list or column to Arrow.

    Args:
        values: An ordered iterable, or an Arrow, polars, pandas or `datasets` column.

    Returns:
        The column, with None and NaN as null.

    Raises:
        UserError: `values` is a single string, is unordered, or has mixed types.
    """
    if isinstance(values, pa.Array | pa.ChunkedArray):
        return values
    # Iterating would yield only the keys of a dict, and the items of a set in arbitrary order.
    if isinstance(values, str | bytes | Mapping | set | frozenset) or not isinstance(values, Iterable):
        actual_type = "one string" if isinstance(values, str) else f"a {type(values).__name__.removesuffix('Type')}"
        raise UserError(f"expected a list or column in the order of the rows, not {actual_type}")
    try:
        if hasattr(values, "__arrow_c_stream__"):
            return pa.chunked_array(values)
        if hasattr(values, "column_name"):
            return coerce_column(_read_dataset_column(values))
        # An explicit type avoids an inference pass and a cast.
        is_text = isinstance(values, list | tuple) and bool(values) and isinstance(values[0], str)
        return pa.array(values, pa.large_string() if is_text else None, from_pandas=True)
    except UnicodeEncodeError as error:
        raise create_surrogate_error(error) from None
    except (pa.ArrowException, TypeError, OverflowError) as error:
        raise UserError(f"expected strings only: {error}") from None


def _read_dataset_column(column: Any) -> object:
    """Read a `datasets` column as Arrow, or as a list if it is nested or transformed."""
    if getattr(column.source, "format", {"type": "custom"})["type"] == "custom":
        return column[:]
    return column.source.with_format("arrow")[column.column_name]


def coerce_string_column(strings: Strings) -> pa.LargeStringArray:
    """Convert a list or column of strings to one Arrow array.

    Args:
        strings: The strings, which may include nulls.

    Returns:
        The array.

    Raises:
        UserError: The values are not strings.
    """
    if isinstance(column := coerce_column(strings), pa.LargeStringArray):
        return column
    value_type = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
    if value_type not in (pa.string(), pa.large_string(), pa.string_view(), pa.null()):
        raise UserError(f"expected strings, not {value_type}")
    if column.type != value_type:
        column = column.cast(pa.dictionary(pa.int64(), pa.large_string()))
    column = column.cast(pa.large_string())
    return column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column


def extract_utf8(strings: Strings) -> tuple[Bytes, Positions]:
    """Extract the UTF-8 buffer of a column.

    Args:
        strings: A list or column of strings.

    Returns:
        The bytes and the offsets of the rows among them.

    Raises:
        UserError: A value is null or is not a string.
    """
    column = strings.chunk(0) if isinstance(strings, pa.ChunkedArray) and strings.num_chunks == 1 else strings
    column = column if isinstance(column, pa.StringArray) else coerce_string_column(column)
    if column.null_count:
        raise UserError(f"row {column.is_null().index(True).as_py()} is null, but must be a string")
    byte_offsets = _get_byte_offsets(column)
    data = np.frombuffer(column.buffers()[2] or b"", dtype=np.uint8)
    # Numba compiles a separate specialization for read-only arrays, so the data is copied to a writable one.
    return data[byte_offsets[0] : byte_offsets[-1]].copy(), byte_offsets - byte_offsets[0]


def split_into_chunks(column: pa.LargeStringArray, chunk_bytes: int = CHUNK_BYTES) -> Iterator[slice]:
    """Split a column into chunks of complete rows.

    Args:
        column: The column.
        chunk_bytes: The approximate size of a chunk.

    Returns:
        The row range of each chunk. An empty column has one empty chunk.
    """
    byte_offsets = _get_byte_offsets(column)
    boundaries = byte_offsets.searchsorted(np.arange(byte_offsets[0] + chunk_bytes, byte_offsets[-1], chunk_bytes))
    for first, last in pairwise([0, *sorted({*boundaries.tolist(), len(column)})]):
        yield slice(first, last)


def _get_byte_offsets(column: pa.StringArray | pa.LargeStringArray) -> Positions:
    if not len(column):
        return np.zeros(1, dtype=np.int64)
    width = 4 if isinstance(column, pa.StringArray) else 8
    return np.frombuffer(column.buffers()[1], f"i{width}", len(column) + 1, width * column.offset).astype(np.int64)


def create_surrogate_error(error: UnicodeEncodeError) -> UserError:
    """Create the `UserError` for a string that cannot be encoded because it has a lone surrogate."""
    code = ord(error.object[error.start])
    return UserError(f"the text contains U+{code:04X}, half of a surrogate pair; check how it was decoded")
