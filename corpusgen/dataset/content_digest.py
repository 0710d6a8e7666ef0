"""The content digest of a split: a hash of its rows that does not depend on Parquet or on shard boundaries.

Rows are hashed in blocks of `BLOCK_ROWS`, so that each shard can be hashed by a different worker. The digest is the
SHA-256 of the concatenated SHA-256 of each block. docs/format.md specifies the bytes of a block.
"""

import hashlib
from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa

from corpusgen.text.schema import ROW_SCHEMA

BLOCK_ROWS = 4096
"""The number of rows per hashed block. It is part of the dataset format: changing it changes every digest."""


class ContentHasher:
    """Hashes consecutive rows of a split, which may start and end inside a block.

    Args:
        first_row_index: The index of the first row within its split.
    """

    def __init__(self, first_row_index: int = 0) -> None:
        self._head_row_count = -first_row_index % BLOCK_ROWS
        # The rows before the first block boundary and after the last one are retained for `merge`.
        self._head = self._tail = ROW_SCHEMA.empty_table()
        self._block_digests: list[bytes] = []

    def add_rows(self, rows: pa.Table) -> None:
        """Append `rows`, which have the schema `ROW_SCHEMA` and no null values."""
        if missing_count := self._head_row_count - len(self._head):
            self._head, rows = _copy_rows(pa.concat_tables([self._head, rows[:missing_count]])), rows[missing_count:]
        rows = pa.concat_tables([self._tail, rows])
        end = len(rows) - len(rows) % BLOCK_ROWS
        self._block_digests += (_hash_block(rows.slice(start, BLOCK_ROWS)) for start in range(0, end, BLOCK_ROWS))
        self._tail = _copy_rows(rows[end:])

    def merge(self, other: ContentHasher) -> None:
        """Append the rows of `other`, which must start where the rows of this hasher end."""
        self.add_rows(other._head)
        self._block_digests += other._block_digests
        self.add_rows(other._tail)

    def compute_digest(self) -> str:
        """Return the hexadecimal digest. The hasher must hold a whole split."""
        last_block = [_hash_block(self._tail)] if len(self._tail) else []
        return hashlib.sha256(b"".join(self._block_digests + last_block)).hexdigest()


def compute_content_digest(tables: Iterable[pa.Table]) -> str:
    """Return the content digest of the split whose rows are `tables`, in order."""
    hasher = ContentHasher()
    for table in tables:
        hasher.add_rows(table)
    return hasher.compute_digest()


def _copy_rows(rows: pa.Table) -> pa.Table:
    """Copy a slice, which would otherwise keep its whole row group in memory and in pickles."""
    return rows.take(np.arange(len(rows)))


def _hash_block(rows: pa.Table) -> bytes:
    hasher = hashlib.sha256()
    for column in rows.columns:
        array = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
        for buffer in _iter_canonical_buffers(array):
            hasher.update(buffer)
    return hasher.digest()


def _iter_canonical_buffers(array: pa.Array) -> Iterator[memoryview]:
    """Yield the bytes of the values of `array`, independently of its offset and padding in memory."""
    if not len(array):
        return
    if pa.types.is_struct(array.type):
        for field in array.flatten():
            yield from _iter_canonical_buffers(field)
    elif pa.types.is_list(array.type):
        yield np.diff(array.offsets.to_numpy()).astype("<i4").data
        yield from _iter_canonical_buffers(array.flatten())
    elif pa.types.is_string(array.type):
        _, offset_buffer, data = array.buffers()
        offsets = np.frombuffer(offset_buffer, np.int32, len(array) + 1, 4 * array.offset)
        yield np.diff(offsets).astype("<i4").data
        yield memoryview(data or b"")[offsets[0] : offsets[-1]]
    else:
        yield array.to_numpy(zero_copy_only=False).astype("<i4", copy=False).data
