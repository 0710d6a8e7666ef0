"""Exact duplicate detection on disk, for more rows than fit in memory."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from corpusgen.arrays.hashing import compute_digests
from corpusgen.arrays.kernels import Positions
from corpusgen.arrays.offsets import mark_group_starts
from corpusgen.executors.base import TaskExecutor

MAX_ROWS_IN_MEMORY = 2_000_000

type RowHashes = NDArray[np.uint64]
"""An array of shape (rows, 3): the two 64-bit halves of each string's hash, and its row index."""


def compute_row_hashes(column: pa.ChunkedArray, first_row_index: int) -> RowHashes:
    """Hash a string column for `PartitionedDuplicateFinder`.

    Args:
        column: The strings.
        first_row_index: The index of the first string among all rows.

    Returns:
        The hash and index of each row.
    """
    row_indices = np.arange(first_row_index, first_row_index + len(column), dtype=np.uint64)
    return np.column_stack((compute_digests(column), row_indices))


class PartitionedDuplicateFinder:
    """Partitions hashes into files in `directory`, so that equal hashes share a file that can be sorted in memory."""

    def __init__(self, directory: Path, row_count: int) -> None:
        directory.mkdir()
        self._directory, self._partition_count = directory, min(row_count // MAX_ROWS_IN_MEMORY + 1, 1 << 16)

    def add_hashes(self, row_hashes: RowHashes) -> None:
        """Append `row_hashes` to the partition files. Rows must be added in index order."""
        partitions = row_hashes[:, 1] % self._partition_count
        order = np.argsort(partitions.astype(np.uint16), kind="stable")
        starts = np.flatnonzero(mark_group_starts(partitions := partitions[order]))
        groups = np.split(row_hashes.take(order, axis=0), starts[1:])
        for partition, group in zip(partitions[starts], groups, strict=False):
            with (self._directory / str(partition)).open("ab") as file:
                file.write(group.data)

    def find_duplicate_pairs(self, executor: TaskExecutor | None = None) -> Iterator[tuple[Positions, Positions]]:
        """Yield, per partition, the indices of duplicate rows and of the previous row with the same string.

        The partitions are sorted on `executor`, or in this process if it is None.
        """
        paths = sorted(self._directory.iterdir())
        return executor.map(_find_pairs, paths, description="Duplicates") if executor else map(_find_pairs, paths)


def _find_pairs(path: Path) -> tuple[Positions, Positions]:
    hashes = np.fromfile(path, dtype=np.uint64).reshape(-1, 3)
    sorted_keys = np.sort(hashes[:, 0])
    hashes = hashes[np.isin(hashes[:, 0], sorted_keys[1:][sorted_keys[1:] == sorted_keys[:-1]])]
    hashes = hashes[np.lexsort((hashes[:, 0], hashes[:, 1]))]
    is_duplicate = (hashes[1:, :2] == hashes[:-1, :2]).all(axis=1)
    return hashes[1:, 2][is_duplicate].astype(np.int64), hashes[:-1, 2][is_duplicate].astype(np.int64)
