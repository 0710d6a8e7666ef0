"""Blocks of consecutive rows, which serve as documents in text that has no document ids.

Whether a row starts a block depends on its text and on its index in its file, and a block is identified by its text.
So renaming a file or appending text to it changes no existing block.
"""

import numpy as np
from numpy.typing import NDArray

from corpusgen.arrays.kernels import Keys, Mask, Positions
from corpusgen.arrays.offsets import expand_ranges, mark_group_starts

MAX_MEAN_BLOCK_ROWS = 500
_BLOCKS_PER_PREFIX = 100
"""The ratio of the number of earlier rows in a file to the mean block size, so that small files have small blocks."""
_MAX_WHOLE_FILE_FRACTION = 0.15
"""The fraction of the corpus above which the first rows of a file are divided into blocks."""
_MIN_SHARED_HEADER_COUNT = 3
_HEADER_KEY_ROWS = 16


def assign_blocks(
    row_keys: Keys, file_keys: Keys, can_start_block: Mask, corpus_row_count: int | None
) -> tuple[Keys, NDArray[np.int32]]:
    """Divide the rows of one source into blocks.

    Args:
        row_keys: The hash of each row's text.
        file_keys: A value that is equal for the consecutive rows of one file.
        can_start_block: False for a row that must stay with the previous one.
        corpus_row_count: The number of rows in all sources, if each file is likely to be one document. Its first
            `MAX_MEAN_BLOCK_ROWS` rows then form one block. None if the corpus is a single file.

    Returns:
        The key of each row's block, and the index of that block in its file.
    """
    file_starts = np.flatnonzero(mark_group_starts(file_keys))
    file_sizes = np.diff(file_starts, append=len(row_keys))
    head_sizes = np.minimum(file_sizes, MAX_MEAN_BLOCK_ROWS)
    head_sizes *= head_sizes <= _MAX_WHOLE_FILE_FRACTION * (corpus_row_count or 0)
    is_candidate = can_start_block.copy()
    is_candidate[expand_ranges(file_starts, file_starts + head_sizes)] = False
    is_candidate[file_starts] = True
    starts = _select_block_starts(row_keys, np.flatnonzero(can_start_block | is_candidate), is_candidate, file_starts)

    sizes, keys = np.diff(starts, append=len(row_keys)), row_keys[starts]
    first_blocks = starts.searchsorted(file_starts)
    # Files that begin with the same header would otherwise all have one key, and go to one split.
    _, inverse, counts = np.unique(keys[first_blocks], return_inverse=True, return_counts=True)
    for block in first_blocks[counts[inverse] >= _MIN_SHARED_HEADER_COUNT].tolist():
        keys[block] = row_keys[starts[block] :][: min(sizes[block], _HEADER_KEY_ROWS)].sum()
    indices = np.arange(len(starts)) - np.repeat(first_blocks, np.diff(first_blocks, append=len(starts)))
    return np.repeat(keys, sizes), np.repeat(indices.astype(np.int32), sizes)


def _select_block_starts(
    row_keys: Keys, record_starts: Positions, is_candidate: Mask, file_starts: Positions
) -> Positions:
    """Return the candidates that start a block, each with a probability proportional to the previous record's size."""
    selected = []
    previous_start = 0
    # Batches bound the size of the temporary arrays.
    for rows in np.array_split(record_starts, len(record_starts) // (1 << 18) + 1):
        indices_in_file = rows - file_starts[file_starts.searchsorted(rows, side="right") - 1]
        mean_sizes = np.minimum(indices_in_file / _BLOCKS_PER_PREFIX, MAX_MEAN_BLOCK_ROWS)
        draws = (row_keys[rows] >> 11) / 2.0**53
        is_start = (draws * mean_sizes < np.diff(rows, prepend=previous_start)) | (indices_in_file == 0)
        selected.append(rows[is_start & is_candidate[rows]])
        previous_start = rows[-1]
    return np.concatenate(selected)
