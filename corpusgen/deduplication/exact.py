"""Exact duplicate detection, with a choice of the retained copy that does not depend on the order of files."""

from collections.abc import Callable

import numpy as np

from corpusgen.arrays.kernels import Floats, Keys, Mask, Positions
from corpusgen.arrays.offsets import mark_group_starts
from corpusgen.executors.base import TaskExecutor

KEYS_PER_TASK = 1 << 20
_MAX_PARTITION_COUNT = 1 << 16

type RowRanker = Callable[[Positions], tuple[Positions, Floats]]
"""Returns the file index and the rank of each of some rows."""


def find_duplicates(keys: Keys, row_mask: Mask, rank_rows: RowRanker, executor: TaskExecutor) -> Positions:
    """Find all but one copy of each repeated row.

    Within a file, the first copy is retained. Among the first copies of several files, the one of the lowest rank is.

    Args:
        keys: The hash of each row's text.
        row_mask: The rows to compare. The others are ignored.
        rank_rows: Called on the rows that are repeated.
        executor: Searches the keys, in partitions.

    Returns:
        The indices of the copies to drop.
    """
    partition_count = min(len(keys) // KEYS_PER_TASK + 1, _MAX_PARTITION_COUNT)
    partitions = keys.view(np.uint16)[::4] % np.uint32(partition_count)
    order = np.argsort(partitions.astype(np.uint16), kind="stable")
    ends = np.cumsum(np.bincount(partitions, minlength=partition_count))
    del partitions
    partition_rows = [rows[row_mask[rows]] for rows in np.split(order, ends[:-1])]
    del order
    tasks = (keys[rows] for rows in partition_rows)
    results = executor.map(_find_repeated_keys, tasks, description="Duplicates", total=partition_count)
    duplicates = []
    for indices, all_rows in zip(results, partition_rows, strict=True):
        rows = all_rows[indices]
        file_indices, ranks = rank_rows(rows)
        is_first_in_file = mark_group_starts(keys[rows]) | mark_group_starts(file_indices)
        duplicates.append(rows[~is_first_in_file])
        rows, ranks = rows[is_first_in_file], ranks[is_first_in_file]
        rows = rows[np.lexsort((ranks, keys[rows]))]
        duplicates.append(rows[~mark_group_starts(keys[rows])])
    return np.concatenate(duplicates)


def _find_repeated_keys(keys: Keys) -> Positions:
    """Return the indices of the keys that occur more than once, ordered by key and then by index."""
    sorted_keys = np.sort(keys)
    repeated = sorted_keys[~mark_group_starts(sorted_keys)]
    if not len(repeated):
        return np.empty(0, dtype=np.int64)
    indices = np.flatnonzero(repeated.take(repeated.searchsorted(keys), mode="clip") == keys)
    return indices[np.argsort(keys[indices], kind="stable")]
