"""The drop reason and split of every row, in a few bytes each, while the text stays on disk."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import sha256
from itertools import groupby
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from corpusgen.arrays.kernels import Bytes, Floats, Keys, Mask, Positions
from corpusgen.arrays.offsets import mark_group_starts
from corpusgen.corpus.blocks import assign_blocks
from corpusgen.corpus.chunk_store import ChunkStore, read_table
from corpusgen.corpus.config import CorpusConfig
from corpusgen.corpus.reading import preprocess_sources
from corpusgen.corpus.splits import assign_splits, compute_positions
from corpusgen.deduplication.exact import find_duplicates
from corpusgen.deduplication.near_duplicates import TrigramFile, find_near_duplicates
from corpusgen.executors.base import TaskExecutor
from corpusgen.filters.drop_reasons import DropReason
from corpusgen.readers.registry import ResolvedSource, resolve_sources

_RESTART_ROW_COUNT = 500_000
"""Above this row count, freeing each worker's copy of the dictionary is worth the seconds that a restart takes."""
_ROW_COLUMNS = {
    "drop_reasons": np.uint8,
    "row_keys": np.uint64,
    "document_keys": np.uint64,
    "has_document_id": np.bool_,
    "can_start_block": np.bool_,
}


@dataclass(frozen=True)
class ChunkRange:
    """The range of one chunk's rows in a `RowStatusTable`. With a `limit`, it may exclude the chunk's last rows."""

    name: str
    source_index: int
    is_paired: bool
    rows: slice


@dataclass(frozen=True, eq=False)
class ChunkStatus:
    """The slice of a `RowStatusTable` for one chunk, which is small enough to send to a worker."""

    name: str
    source_name: str
    drop_reasons: Bytes
    splits: Bytes
    block_indices: NDArray[np.int32]

    def read_rows(self, store: ChunkStore) -> pa.Table:
        """Read the chunk's rows from `store`, and add their source name and block ids."""
        rows = read_table(store.get_path(self.name, "rows"))[: len(self.drop_reasons)]
        if (self.block_indices >= 0).any():
            suffixes = pa.array(self.block_indices + 1, mask=self.block_indices < 0).cast(pa.string())
            block_ids = pc.binary_join_element_wise(rows["doc_id"], suffixes, "#")
            rows = rows.set_column(1, "doc_id", pc.coalesce(block_ids, rows["doc_id"]))
        return rows.add_column(2, "source", pa.repeat(self.source_name, len(rows)))

    def select_dropped_rows(self, rows: pa.Table) -> pa.Table:
        """Return the `doc_id` and the `text`, without traps, of the dropped rows in the result of `read_rows`."""
        text_column = "canonical" if "canonical" in rows.column_names else "clean"
        columns = rows.select(["doc_id", text_column]).rename_columns(["doc_id", "text"])
        return columns.filter(self.drop_reasons != DropReason.KEPT)


@dataclass(frozen=True, eq=False)
class RowStatusTable:
    """The status of every row that was read. Each array but `document_sizes` has one entry per row."""

    sources: Sequence[ResolvedSource]
    store: ChunkStore
    chunks: list[ChunkRange]
    digests: list[str]
    skipped_record_counts: list[Counter[DropReason]]
    """The number of records that produced no row, per source."""
    corpus_counts: Counter[str]
    """Letter and word counts, if `count_characters` was set."""
    drop_reasons: Bytes
    splits: Bytes
    block_indices: NDArray[np.int32]
    """The index of the row's block within its file, or -1 if the row has a document id."""
    document_sizes: Positions
    """The number of rows of each document or block that were assigned to a split."""

    @classmethod
    def from_sources(
        cls, config: CorpusConfig, temporary_directory: Path, executor: TaskExecutor, *, count_characters: bool = False
    ) -> Self:
        """Preprocess the sources of `config`, mark exact duplicates, and assign a split to each retained row."""
        sources, store = resolve_sources(config.sources), ChunkStore(temporary_directory)
        temporary_directory.mkdir(parents=True, exist_ok=True)
        chunks: list[ChunkRange] = []
        corpus_counts = Counter[str]()
        digests = [sha256() for _ in sources]
        skipped_counts = [Counter[DropReason]() for _ in sources]
        # A bytearray grows in place, whereas concatenating a list of arrays would double peak memory.
        buffers = {name: bytearray() for name in _ROW_COLUMNS}
        file_starts: dict[tuple[int, int], int] = {}
        for chunk, row_count in preprocess_sources(config, sources, store, executor, count_characters):
            first = len(buffers["drop_reasons"])
            chunks.append(ChunkRange(chunk.name, chunk.source_index, chunk.is_paired, slice(first, first + row_count)))
            corpus_counts.update(chunk.corpus_counts)
            digests[chunk.source_index].update(chunk.digest)
            skipped_counts[chunk.source_index].update(
                {DropReason.MALFORMED: chunk.malformed_count, DropReason.EMPTY: chunk.empty_count}
            )
            for file_key, start in chunk.file_starts.items():
                if start < row_count:
                    file_starts.setdefault((chunk.source_index, file_key), first + start)
            for name, buffer in buffers.items():
                buffer += getattr(chunk, name)[:row_count].tobytes()
        if len(buffers["drop_reasons"]) > _RESTART_ROW_COUNT:
            executor.restart_workers()

        columns: dict[str, np.ndarray] = {
            name: np.frombuffer(buffers.pop(name), dtype) for name, dtype in _ROW_COLUMNS.items()
        }
        drop_reasons, row_keys = columns["drop_reasons"], columns["row_keys"]
        is_single_file = len(sources) == 1 and not any(file.relative_path for file in sources[0].files)
        block_indices = _replace_file_keys_with_block_keys(
            chunks,
            row_keys,
            columns["document_keys"],
            ~columns["has_document_id"],
            columns["can_start_block"],
            is_single_file,
        )
        documents = _DocumentRuns.from_keys(columns.pop("document_keys"))
        is_retained = drop_reasons == DropReason.KEPT
        positions = compute_positions(documents.keys, documents.count_rows(is_retained), config.splits, config.seed)
        file_rows = np.array([*file_starts.values()], dtype=np.int64)
        file_sources = np.array([source_index for source_index, _ in file_starts], dtype=np.int64)

        def rank_rows(rows: Positions) -> tuple[Positions, Floats]:
            # The copy nearest to train is retained, so that a new copy cannot move a row from train to test.
            file_indices = file_rows.searchsorted(rows, side="right") - 1
            return file_indices, 2 * file_sources[file_indices] + positions[documents.find_documents(rows)]

        drop_reasons[find_duplicates(row_keys, is_retained, rank_rows, executor)] = DropReason.DUPLICATE
        sizes = documents.count_rows(drop_reasons == DropReason.KEPT)
        splits = documents.expand_to_rows(assign_splits(positions, sizes, config.splits))
        hex_digests = [digest.hexdigest() for digest in digests]
        return cls(
            *(sources, store, chunks, hex_digests, skipped_counts, corpus_counts),
            *(drop_reasons, splits, block_indices, sizes[sizes > 0]),
        )

    def get_chunk_status(self, chunk: ChunkRange) -> ChunkStatus:
        """Return the slice of this table for `chunk`."""
        columns = self.drop_reasons[chunk.rows], self.splits[chunk.rows], self.block_indices[chunk.rows]
        return ChunkStatus(chunk.name, self.sources[chunk.source_index].name, *columns)

    def list_trigram_files(self) -> list[TrigramFile]:
        """Return the trigram file of each chunk, with the split of each retained row as its level."""
        levels = np.where(self.drop_reasons == DropReason.KEPT, self.splits.view(np.int8), np.int8(-1))
        return [
            TrigramFile(self.store.get_path(chunk.name, "trigrams"), chunk.rows.start, levels[chunk.rows])
            for chunk in self.chunks
        ]

    def drop_leaks(self, executor: TaskExecutor) -> None:
        """Drop each row that has a near-duplicate in a later split, and delete the trigram files."""
        files = self.list_trigram_files()
        retained_splits = self.splits[self.drop_reasons == DropReason.KEPT]
        if len(retained_splits) and retained_splits.min() < retained_splits.max():
            leaks, _ = find_near_duplicates(files, executor, self.store.directory)
            self.drop_reasons[leaks] = DropReason.NEAR_DUPLICATE
        for file in files:
            file.path.unlink()


@dataclass(frozen=True, eq=False)
class _DocumentRuns:
    """The documents of the corpus, as runs of consecutive rows."""

    keys: Keys
    """The distinct document keys, sorted."""
    run_offsets: Positions
    run_documents: Positions
    """The index in `keys` of each run."""

    @classmethod
    def from_keys(cls, document_keys: Keys) -> Self:
        starts = np.flatnonzero(mark_group_starts(document_keys))
        keys, run_documents = np.unique(document_keys[starts], return_inverse=True)
        return cls(keys, np.append(starts, len(document_keys)), run_documents)

    def count_rows(self, row_mask: Mask) -> Positions:
        run_counts = np.add.reduceat(row_mask, self.run_offsets[:-1], dtype=np.int32)
        return np.bincount(self.run_documents, run_counts, len(self.keys)).astype(np.int64)

    def find_documents(self, rows: Positions) -> Positions:
        return self.run_documents[self.run_offsets.searchsorted(rows, side="right") - 1]

    def expand_to_rows(self, values: Bytes) -> Bytes:
        return np.repeat(values[self.run_documents], np.diff(self.run_offsets))


def _replace_file_keys_with_block_keys(
    chunks: list[ChunkRange],
    row_keys: Keys,
    document_keys: Keys,
    lacks_id: Mask,
    can_start_block: Mask,
    is_single_file: bool,
) -> NDArray[np.int32]:
    """Update `document_keys` for the rows in `lacks_id`, and return the block index of each row, or -1."""
    block_indices = np.full(len(row_keys), -1, dtype=np.int32)
    for _, source_chunks in groupby(chunks, lambda chunk: chunk.source_index):
        ranges = [chunk.rows for chunk in source_chunks]
        rows = slice(ranges[0].start, ranges[-1].stop)
        if (mask := lacks_id[rows]).any():
            columns = row_keys[rows][mask], document_keys[rows][mask], can_start_block[rows][mask]
            blocks = assign_blocks(*columns, None if is_single_file else len(row_keys))
            document_keys[rows][mask], block_indices[rows][mask] = blocks
    return block_indices
