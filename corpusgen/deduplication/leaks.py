"""Near-duplicates across the splits of a stored dataset."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from corpusgen.arrays.texts import Texts
from corpusgen.deduplication.near_duplicates import TrigramFile, find_near_duplicates
from corpusgen.deduplication.trigrams import Trigrams
from corpusgen.executors.base import TaskExecutor

type ShardReader = Callable[[], Iterable[Texts]]
"""A picklable function that yields the `clean` text of one shard in batches."""

_TRIGRAMS_PER_FILE = 1 << 20
_SPLIT_SHIFT = 48
"""The number of low bits of a search index that hold the row index. The higher bits hold the split index."""


@dataclass(frozen=True)
class Leak:
    """Row `row_index` of `split` is a near-duplicate of row `other_row_index` of `other_split`."""

    split: str
    row_index: int
    other_split: str
    other_row_index: int


def find_split_leaks(
    shards: Mapping[str, Sequence[ShardReader]], executor: TaskExecutor, temporary_directory: Path
) -> list[Leak]:
    """Find the rows that have a near-duplicate in a later split.

    Args:
        shards: The readers of each split's shards, for at most four splits. Put the largest split first.
        executor: Runs the tasks.
        temporary_directory: A directory that the workers can access, with space for 1.3 times the text.

    Returns:
        One leak for each such row, in row order.
    """
    if len(names := list(shards)) < 2:
        return []
    tasks = [(level, index, read) for level, name in enumerate(names) for index, read in enumerate(shards[name])]
    with TemporaryDirectory(prefix="trigrams-", dir=temporary_directory, ignore_cleanup_errors=True) as directory:
        results = executor.map(partial(_write_shard_trigrams, Path(directory)), tasks, description="Hashing")
        files, next_rows = [], [level << _SPLIT_SHIFT for level in range(len(names))]
        for trigram_files, (level, _, _) in zip(results, tasks, strict=True):
            for path, row_count in trigram_files:
                files.append(TrigramFile(path, next_rows[level], level))
                next_rows[level] += row_count
        rows, other_rows = find_near_duplicates(files, executor, Path(directory))

    def locate_row(row: int) -> tuple[str, int]:
        return names[row >> _SPLIT_SHIFT], row & (1 << _SPLIT_SHIFT) - 1

    return [
        Leak(*locate_row(row), *locate_row(other))
        for row, other in zip(rows.tolist(), other_rows.tolist(), strict=True)
    ]


def _write_shard_trigrams(directory: Path, task: tuple[int, int, ShardReader]) -> list[tuple[Path, int]]:
    """Write a shard's trigrams to files of bounded size, and return the path and row count of each."""
    level, shard_index, read_shard = task
    trigram_files: list[tuple[Path, int]] = []
    pending: list[Trigrams] = []

    def flush_pending_trigrams() -> None:
        trigrams = Trigrams.from_batches(pending)
        trigrams.write_file(path := directory / f"{level}-{shard_index}-{len(trigram_files)}")
        trigram_files.append((path, len(trigrams)))
        pending.clear()

    for texts in read_shard():
        pending.append(Trigrams.from_texts(texts, sum(map(len, pending))))
        if sum(len(batch.hashes) for batch in pending) >= _TRIGRAMS_PER_FILE:
            flush_pending_trigrams()
    if pending:
        flush_pending_trigrams()
    return trigram_files
