"""Arrow columns built from buffers. `pyarrow.array` is slower per call and imports pandas on first use."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from corpusgen.arrays.kernels import Bytes, Mask, Positions, kernel
from corpusgen.arrays.offsets import compute_offsets, copy_range
from corpusgen.errors import UserError

type Integers = NDArray[np.integer[Any]]


def build_int32_column(values: Integers) -> pa.Int32Array:
    """Build an int32 column from an array of integers."""
    return pa.Array.from_buffers(pa.int32(), len(values), [None, _create_int32_buffer(values)])


def build_boolean_column(values: Mask) -> pa.BooleanArray:
    """Build a boolean column from a mask."""
    return pa.Array.from_buffers(pa.bool_(), len(values), [None, pa.py_buffer(np.packbits(values, bitorder="little"))])


def build_string_column(data: Bytes, byte_offsets: Positions) -> pa.StringArray:
    """Build a string column that shares the memory of `data`.

    Args:
        data: Valid UTF-8.
        byte_offsets: The offsets of the rows in `data`.

    Returns:
        The column.

    Raises:
        UserError: `data` exceeds the 2 GiB that 32-bit offsets can address.
    """
    if len(data) >= 1 << 31:
        raise UserError(f"a batch can have at most 2 GB of text, got {len(data):,} bytes; use smaller batches")
    return pa.Array.from_buffers(
        pa.string(), len(byte_offsets) - 1, [None, _create_int32_buffer(byte_offsets), pa.py_buffer(data)]
    )


def build_label_column(names: tuple[str, ...], indices: Positions) -> pa.StringArray:
    """Build a string column that has `names[index]` for each of `indices`."""
    return build_string_column(*_gather_strings(*_encode_labels(names), indices))


def build_list_column(offsets: Integers, struct: pa.StructType, fields: Sequence[pa.Array]) -> pa.ListArray:
    """Build a column that has a list of structs in each row.

    Args:
        offsets: The offsets of the rows among the structs.
        struct: The type of the structs.
        fields: One array per field of `struct`.

    Returns:
        The column.
    """
    values = pa.Array.from_buffers(struct, len(fields[0]), [None], children=list(fields))
    return pa.Array.from_buffers(
        pa.list_(struct), len(offsets) - 1, [None, _create_int32_buffer(offsets)], children=[values]
    )


@lru_cache(256)
def _encode_labels(names: tuple[str, ...]) -> tuple[Bytes, Positions]:
    encoded = [name.encode() for name in names]
    return np.frombuffer(bytearray().join(encoded), np.uint8), compute_offsets(np.array([*map(len, encoded)], np.int64))


def _create_int32_buffer(values: Integers) -> pa.Buffer:
    return pa.py_buffer(np.ascontiguousarray(values, dtype=np.int32))


@kernel
def _gather_strings(data: Bytes, byte_offsets: Positions, indices: Positions) -> tuple[Bytes, Positions]:
    new_byte_offsets = np.zeros(len(indices) + 1, dtype=np.int64)
    for row in range(len(indices)):
        if not 0 <= indices[row] < len(byte_offsets) - 1:
            raise IndexError("label index is out of range")
        new_byte_offsets[row + 1] = new_byte_offsets[row] + byte_offsets[indices[row] + 1] - byte_offsets[indices[row]]
    gathered = np.empty(new_byte_offsets[-1], dtype=np.uint8)
    for row in range(len(indices)):
        copy_range(
            gathered,
            new_byte_offsets[row],
            data,
            byte_offsets[indices[row]],
            new_byte_offsets[row + 1] - new_byte_offsets[row],
        )
    return gathered, new_byte_offsets
