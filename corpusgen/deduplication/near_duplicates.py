"""Exact near-duplicate search on an executor, in bounded memory.

Two rows are near-duplicates if their sets of word trigrams have a Jaccard similarity of at least 0.8. A small input is
searched in memory. For a large one, `candidate_partitions` first discards the rows that cannot have a near-duplicate.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from numpy.typing import NDArray

from corpusgen.arrays.kernels import Positions
from corpusgen.deduplication.candidate_partitions import EntryFile, find_candidates, write_entries
from corpusgen.deduplication.ranked_sets import build_frequency_table
from corpusgen.deduplication.trigram_index import TrigramIndex
from corpusgen.deduplication.trigrams import Trigrams
from corpusgen.executors.base import TaskExecutor

MAX_UNPARTITIONED_BYTES = 1 << 20
"""The maximum total size of trigram files that are searched in memory."""
BYTES_PER_TASK = 24 << 20
"""The size of the trigram files in one task, and of those whose entries fill one partition."""
MAX_INDEXED_TRIGRAMS = 12_000_000
"""The number of templated trigrams in one index, which takes about 20 bytes for each."""
_SAMPLE_FILE_COUNT, _SAMPLE_TRIGRAMS = 16, 1 << 20
_MAX_PARTITION_COUNT = 1 << 16

type Matches = tuple[Positions, Positions]
"""Row indices, and the index of a near-duplicate of each."""


@dataclass(frozen=True, eq=False)
class TrigramFile:
    """A file written by `Trigrams.write_file`, and the status of its rows."""

    path: Path
    first_row_index: int
    levels: NDArray[np.int8] | int
    """The level, from 0 to 3, of all rows or of each row. A row with the level -1, or past the end, is skipped."""

    def read_lists(self) -> tuple[Trigrams, Positions]:
        """Return the file's lists and the level of each."""
        trigrams = Trigrams.from_file(self.path, self.first_row_index)
        if isinstance(self.levels, int):
            return trigrams, np.full(len(trigrams), self.levels)
        levels = np.append(self.levels, -1).astype(np.int64)
        return trigrams, levels.take(trigrams.row_indices - self.first_row_index, mode="clip")


@dataclass(frozen=True, eq=False)
class _Selection:
    """A subset of the trigram lists of consecutive files, by their indices across those files."""

    files: list[tuple[Path, int]]
    """The path and first row index of each file."""
    list_indices: Positions
    levels: Positions

    def read_lists(self) -> Trigrams:
        batches, first_index = [], 0
        for path, first_row_index in self.files if len(self.list_indices) else ():
            trigrams = Trigrams.from_file(path, first_row_index)
            start, stop = self.list_indices.searchsorted([first_index, first_index + len(trigrams)])
            batches.append(trigrams.select_lists(self.list_indices[start:stop] - first_index))
            first_index += len(trigrams)
        return Trigrams.from_batches(batches)


def find_near_duplicates(
    files: Sequence[TrigramFile], executor: TaskExecutor, temporary_directory: Path, *, across_levels: bool = True
) -> Matches:
    """Find every row that has a near-duplicate of a higher level.

    Args:
        files: The trigrams of the rows.
        executor: Runs the tasks. Every executor gives the same result.
        temporary_directory: A directory that the workers can access, with space for the size of `files`.
        across_levels: If false, levels are ignored, and a row matches any row with a lower index.

    Returns:
        The sorted indices of those rows, and the index of one near-duplicate of each.
    """
    sizes = [file.path.stat().st_size for file in files]
    if sum(sizes) <= MAX_UNPARTITIONED_BYTES:
        lists = [file.read_lists() for file in files]
        trigrams = Trigrams.from_batches([trigrams.select_lists(levels >= 0) for trigrams, levels in lists])
        levels = np.concatenate([np.empty(0, np.int64), *(levels[levels >= 0] for _, levels in lists)])
        results = [_search_in_memory(trigrams, levels, across_levels)]
    else:
        with TemporaryDirectory(prefix="entries-", dir=temporary_directory, ignore_cleanup_errors=True) as directory:
            results = list(_search_partitions(files, sizes, executor, Path(directory), across_levels))
    rows, matched_rows = map(np.concatenate, zip(*results, strict=True))
    rows, first_indices = np.unique(rows, return_index=True)
    return rows, matched_rows[first_indices]


def _search_partitions(
    files: Sequence[TrigramFile], sizes: list[int], executor: TaskExecutor, directory: Path, across_levels: bool
) -> Iterator[Matches]:
    sampled = files[:: len(files) // _SAMPLE_FILE_COUNT + 1]
    sample = [Trigrams.from_file(file.path).hashes[: _SAMPLE_TRIGRAMS // len(sampled)] for file in sampled]
    np.save(directory / "frequencies.npy", build_frequency_table(np.concatenate(sample)))
    groups = [[files[index] for index in indices] for indices in _group_by_size(sizes, BYTES_PER_TASK)]
    group_paths = [[(file.path, file.first_row_index) for file in group] for group in groups]
    partition_count = min(sum(sizes) // BYTES_PER_TASK + 1, _MAX_PARTITION_COUNT)
    write_task = partial(_write_group_entries, directory, partition_count)
    results = list(executor.map(write_task, list(enumerate(groups)), description="Indexing"))

    locations = ([entries.locate_partition(index) for entries, _, _ in results] for index in range(partition_count))
    search_task = partial(_search_partition, group_paths, across_levels)
    yield from executor.map(search_task, locations, description="Near-duplicates", total=partition_count)

    templated = [selection for _, selection, _ in results if len(selection.list_indices)]
    counts = [count for _, selection, count in results if len(selection.list_indices)]
    blocks = [[templated[index] for index in indices] for indices in _group_by_size(counts, MAX_INDEXED_TRIGRAMS)]
    template_task = partial(_search_templated_lists, templated, across_levels)
    yield from executor.map(template_task, blocks, description="Templates")


def _group_by_size(sizes: Sequence[int], target_size: int) -> Iterator[range]:
    """Yield ranges of consecutive indices, each ending with the item that brings its total to `target_size`."""
    start = total = 0
    for index, size in enumerate(sizes):
        total += size
        if total >= target_size or index == len(sizes) - 1:
            yield range(start, index + 1)
            start, total = index + 1, 0


def _write_group_entries(
    directory: Path, partition_count: int, task: tuple[int, list[TrigramFile]]
) -> tuple[EntryFile, _Selection, int]:
    """Write the entries of a group of files, and return them with its templated lists and their trigram count."""
    group_index, files = task
    batches = [file.read_lists() for file in files]
    frequency_table = np.load(directory / "frequencies.npy")
    entries, templated = write_entries(directory / str(group_index), batches, frequency_table, partition_count)
    levels = np.concatenate([levels for _, levels in batches])[templated]
    trigram_count = int(np.concatenate([np.diff(trigrams.offsets) for trigrams, _ in batches])[templated].sum())
    return entries, _Selection([(file.path, file.first_row_index) for file in files], templated, levels), trigram_count


def _search_partition(
    group_paths: list[list[tuple[Path, int]]], across_levels: bool, locations: list[tuple[Path, int, int]]
) -> Matches:
    candidates = find_candidates(locations, across_levels)
    selections = [_Selection(paths, *lists) for paths, lists in zip(group_paths, candidates, strict=True)]
    return _search_in_memory(*_read_selections(selections), across_levels)


def _search_templated_lists(all_lists: list[_Selection], across_levels: bool, query_lists: list[_Selection]) -> Matches:
    """Search all templated lists, one index at a time, for the near-duplicates of `query_lists`."""
    queries, levels = _read_selections(query_lists)
    priorities = levels if across_levels else -queries.row_indices
    matched_rows = np.full(len(queries), -1)
    min_level = int(levels.min()) + 1 if across_levels else 0
    pending: list[tuple[Trigrams, Positions]] = []
    for selection in all_lists:
        is_eligible = selection.levels >= min_level
        eligible = _Selection(selection.files, selection.list_indices[is_eligible], selection.levels[is_eligible])
        pending.append((eligible.read_lists(), eligible.levels))
        if selection is all_lists[-1] or sum(len(lists.hashes) for lists, _ in pending) >= MAX_INDEXED_TRIGRAMS:
            indexed = Trigrams.from_batches([lists for lists, _ in pending])
            indexed_levels, pending = np.concatenate([levels for _, levels in pending]), []
            indexed_priorities = indexed_levels if across_levels else -indexed.row_indices
            _fill_matches(queries, priorities, indexed, indexed_priorities, matched_rows)
    return queries.row_indices[matched_rows >= 0], matched_rows[matched_rows >= 0]


def _read_selections(selections: list[_Selection]) -> tuple[Trigrams, Positions]:
    trigrams = Trigrams.from_batches([selection.read_lists() for selection in selections])
    return trigrams, np.concatenate([selection.levels for selection in selections])


def _search_in_memory(trigrams: Trigrams, levels: Positions, across_levels: bool) -> Matches:
    priorities = levels if across_levels else -trigrams.row_indices
    matched_rows = np.full(len(trigrams), -1)
    if len(trigrams):
        is_indexed = priorities > priorities.min()
        _fill_matches(trigrams, priorities, trigrams.select_lists(is_indexed), priorities[is_indexed], matched_rows)
    return trigrams.row_indices[matched_rows >= 0], matched_rows[matched_rows >= 0]


def _fill_matches(
    queries: Trigrams, priorities: Positions, indexed: Trigrams, indexed_priorities: Positions, matched_rows: Positions
) -> None:
    """Write to `matched_rows` the row index of a match in `indexed`, for each query that has none yet."""
    if len(indexed) and len(pending := np.flatnonzero((matched_rows < 0) & (priorities < indexed_priorities.max()))):
        index = TrigramIndex(indexed, indexed_priorities)
        matches = index.find_matches(queries.select_lists(pending), priorities[pending])
        matched_rows[pending[matches >= 0]] = indexed.row_indices[matches[matches >= 0]]
