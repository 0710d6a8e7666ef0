"""Conversion of sources into files that hold the clean rows of each split."""

from dataclasses import dataclass
from functools import partial
from itertools import batched, groupby
from pathlib import Path

import numpy as np
import pyarrow as pa
from mmh3 import mmh3_x64_128_digest

from corpusgen.corpus.chunk_store import ChunkStore, write_table
from corpusgen.corpus.config import CorpusConfig
from corpusgen.corpus.dropped_rows import format_no_rows_error, write_dropped_rows
from corpusgen.corpus.notes import format_notes
from corpusgen.corpus.row_status import ChunkStatus, RowStatusTable
from corpusgen.corpus.splits import SPLITS
from corpusgen.corpus.statistics import CorpusStatistics, compute_statistics
from corpusgen.errors import UserError
from corpusgen.executors.base import TaskExecutor
from corpusgen.filters.drop_reasons import DropReason

_CHUNKS_PER_SPLIT_FILE = 4


@dataclass(frozen=True)
class SplitFile:
    """An Arrow file with the columns id, doc_id, source, clean, protected and, for a paired source, noisy."""

    split: str
    path: Path
    row_count: int
    digest: str
    """The 128-bit MurmurHash3 of the file, which identifies its rows when a build resumes."""


@dataclass(frozen=True)
class PreparedCorpus:
    """The result of `prepare_corpus`. Its files are valid as long as the temporary directory exists."""

    split_files: list[SplitFile]
    """The files, ordered by split and then by source. None is empty."""
    statistics: CorpusStatistics
    notes: list[str]
    """Messages about sources without rows, and splits that are empty or deviate from their requested fraction."""
    row_status: RowStatusTable

    def write_dropped_rows(self, path: Path) -> None:
        """Write the source, doc_id, reason and text of each dropped row to `path` as JSON Lines."""
        write_dropped_rows(self.row_status, path)


def prepare_corpus(config: CorpusConfig, temporary_directory: Path, executor: TaskExecutor) -> PreparedCorpus:
    """Read, segment, filter, deduplicate and split the sources, and insert traps.

    Args:
        config: The sources and options.
        temporary_directory: The directory for the split files and intermediate files. Workers must have access to it.
        executor: Runs the tasks. Every executor gives the same result.

    Returns:
        The split files and row counts.

    Raises:
        UserError: A source cannot be read, or every row was dropped.
    """
    row_status = RowStatusTable.from_sources(config, temporary_directory, executor)
    row_status.drop_leaks(executor)
    if not (statistics := compute_statistics(row_status)).splits:
        raise UserError(format_no_rows_error(row_status))
    groups = [
        [row_status.get_chunk_status(chunk) for chunk in chunks]
        for _, same_schema in groupby(row_status.chunks, lambda chunk: chunk.is_paired)
        for chunks in batched(same_schema, _CHUNKS_PER_SPLIT_FILE, strict=False)
    ]
    results = executor.map(partial(_write_split_files, row_status.store), groups, description="Splitting")
    split_files = []
    for files, chunks in zip(results, groups, strict=True):
        split_files += files
        # A cluster may run a task again until its result has arrived, so the task cannot delete its own input.
        for chunk in chunks:
            row_status.store.get_path(chunk.name, "rows").unlink()
    split_files.sort(key=lambda file: SPLITS.index(file.split))
    return PreparedCorpus(split_files, statistics, format_notes(config, row_status, statistics), row_status)


def _write_split_files(store: ChunkStore, chunks: list[ChunkStatus]) -> list[SplitFile]:
    tables = [chunk.read_rows(store) for chunk in chunks]
    for chunk, table in zip(chunks, tables, strict=True):
        write_table(store.get_path(chunk.name, "dropped"), chunk.select_dropped_rows(table))
    rows = pa.concat_tables(
        table.select([name for name in table.column_names if name != "canonical"]) for table in tables
    )
    splits = np.concatenate(
        [np.where(chunk.drop_reasons == DropReason.KEPT, chunk.splits, len(SPLITS)) for chunk in chunks]
    )
    split_files = []
    for split_index, split in enumerate(SPLITS):
        if len(selected := rows.filter(splits == split_index)):
            path = store.directory / f"{split}-{chunks[0].name}.arrow"
            write_table(path, selected.combine_chunks())
            digest = mmh3_x64_128_digest(path.read_bytes()).hex()
            split_files.append(SplitFile(split, path, len(selected), digest))
    return split_files
