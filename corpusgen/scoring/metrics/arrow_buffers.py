"""Conversions that bypass `pyarrow.array` and `to_numpy`. Those import pandas, which doubles a small job's run time."""

from collections.abc import Sequence
from itertools import accumulate

import numpy as np
import pyarrow as pa

from corpusgen.arrays.kernels import Bytes, Mask, Positions


def encode_strings(strings: Sequence[str | None]) -> pa.LargeStringArray:
    """Convert `strings` to Arrow, with None as null. Raises `UnicodeEncodeError` for a lone surrogate."""
    encoded = [string.encode() if string else b"" for string in strings]
    offsets = np.fromiter(accumulate(map(len, encoded), initial=0), np.int64, len(encoded) + 1)
    is_valid = np.array([string is not None for string in strings]) if None in strings else None
    return wrap_utf8(b"".join(encoded), offsets, is_valid)


def wrap_utf8(data: bytes | Bytes, byte_offsets: Positions, is_valid: Mask | None = None) -> pa.LargeStringArray:
    """Wrap valid UTF-8 and its row offsets as a column, which is null where `is_valid` is false."""
    validity = None if is_valid is None else pa.py_buffer(np.packbits(is_valid, bitorder="little"))
    return pa.LargeStringArray.from_buffers(
        len(byte_offsets) - 1, pa.py_buffer(byte_offsets), pa.py_buffer(data), validity
    )


def wrap_indices(indices: Positions) -> pa.Int64Array:
    """Wrap contiguous `indices` as a column."""
    return pa.Array.from_buffers(pa.int64(), len(indices), [None, pa.py_buffer(indices)])


def read_integers(column: pa.Array) -> Positions:
    """Return a copy of an integer column that has no nulls."""
    return np.from_dlpack(column).astype(np.int64)


def read_null_mask(column: pa.Array) -> Mask:
    """Return whether each element of `column` is null."""
    if not column.null_count:
        return np.zeros(len(column), dtype=np.bool_)
    bitmap = np.frombuffer(column.buffers()[0], np.uint8)
    is_valid = np.unpackbits(bitmap, count=column.offset + len(column), bitorder="little")
    return np.asarray(is_valid[column.offset :] == 0)
