"""The first pass over one chunk: segmentation, protection and the quality filter."""

import json
from dataclasses import dataclass, replace
from hashlib import sha256
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpusgen.arrays.arrow_input import coerce_string_column
from corpusgen.arrays.hashing import compute_keys, compute_row_ids
from corpusgen.arrays.kernels import Bytes, Codes, Floats, Keys, Mask, Positions
from corpusgen.arrays.offsets import mark_group_starts
from corpusgen.arrays.randomness import RowRandom
from corpusgen.arrays.texts import Texts
from corpusgen.arrays.words import WordIndex
from corpusgen.canonical.canonicalization import canonicalize_texts
from corpusgen.corpus.chunk_store import ChunkStore, write_table
from corpusgen.corpus.chunks import SourceChunk
from corpusgen.corpus.config import CorpusConfig
from corpusgen.deduplication.trigrams import Trigrams
from corpusgen.errors import UserError
from corpusgen.filters.drop_reasons import DropReason
from corpusgen.filters.quality import DocumentGroups, assign_drop_reasons, compute_features
from corpusgen.filters.word_features import WordFeatures
from corpusgen.protect.merging import NO_SPANS, create_spans, merge_spans
from corpusgen.protect.traps import insert_traps
from corpusgen.readers.records import Records
from corpusgen.romanian.letters import CEDILLAS, CODE_POINT_COUNT, MARKED, membership
from corpusgen.segmentation.paragraphs import LETTERS, unwrap_lines
from corpusgen.segmentation.sentences import segment_texts
from corpusgen.system.files import write_file_atomically
from corpusgen.text.spans import Spans
from corpusgen.transforms.observed_targets import has_known_target

_FILTER_BLOCK_ROWS = 100
"""The number of adjacent rows without a document id that the quality filter treats as a group."""


@dataclass(frozen=True, eq=False)
class CanonicalRows:
    """The canonical rows of a chunk. Each array has one entry per row."""

    texts: Texts
    spans: Spans
    record_indices: Positions
    file_keys: Keys
    document_keys: Keys
    """The hash of the document id or, without one, of the file name."""
    has_document_id: Mask
    can_start_block: Mask
    """False inside a record of a table, which a block boundary must not divide."""

    @classmethod
    def from_records(cls, records: Records, config: CorpusConfig) -> Self:
        """Canonicalize `records` and segment them into rows of `config.unit`."""
        table, is_presegmented = records.table, records.shape == "sentences"
        texts, source_spans = Texts.from_arrow(table["text"]), NO_SPANS
        if "spans" in table.column_names:
            source_spans = _read_source_spans(table["spans"].combine_chunks(), texts)
        if not is_presegmented and config.unit != "line":
            # Line widths are measured in NFC, so that decomposed text is unwrapped at the same positions.
            texts, source_spans = unwrap_lines(texts if len(source_spans) else texts.normalize_nfc(), source_spans)
        line_records = np.arange(len(texts))
        # Patterns scan a whole row at a time, so long texts are split into lines first, unless a span may cross lines.
        if records.shape == "prose" and not config.protect.patterns and not _has_code_fences(table):
            texts, source_spans, line_records = segment_texts(texts, source_spans, "line")
        texts, spans = canonicalize_texts(texts, config.protect, source_spans)
        texts, spans, line_indices = segment_texts(texts, spans, None if is_presegmented else config.unit)
        indices = line_records[line_indices]

        has_id = np.array(table["document"].is_valid())
        file_keys = _compute_run_keys(table["file"])
        document_keys = np.where(has_id, _compute_run_keys(table["document"].fill_null("")), file_keys)
        can_start_block = (np.diff(indices, prepend=-1) > 0) | (records.shape == "prose")
        return cls(texts, spans, indices, file_keys[indices], document_keys[indices], has_id[indices], can_start_block)

    def group_documents(self) -> DocumentGroups:
        """Group the rows by file and document, because equal ids in different files may be unrelated."""
        blocks = _compute_block_indices(self.file_keys, self.can_start_block, _FILTER_BLOCK_ROWS).astype(np.uint64)
        keys = self.file_keys * np.uint64(3) + np.where(self.has_document_id, self.document_keys, blocks)
        documents = WordIndex(keys).find_indices(keys)
        is_single_record = np.bincount(documents, self.can_start_block)[documents] == 1
        files = WordIndex(self.file_keys).find_indices(self.file_keys)
        return DocumentGroups(documents, files, self.has_document_id | is_single_record)


@dataclass(frozen=True, eq=False)
class PreprocessedChunk:
    """The result of `preprocess_chunk`, which takes 19 bytes per row."""

    name: str
    source_index: int
    is_first_in_source: bool
    error: UserError | None
    """The read error that follows these rows."""
    is_paired: bool
    digest: bytes
    """The SHA-256 of the input records."""
    malformed_count: int
    empty_count: int
    corpus_counts: dict[str, int]
    drop_reasons: Bytes
    row_keys: Keys
    document_keys: Keys
    has_document_id: Mask
    can_start_block: Mask
    file_starts: dict[int, int]
    """The first row of each file, by the hash of its name."""
    limit_keys: Keys | None
    """The key of each row's document for `max_rows_per_document`, or None if that is not set."""

    def drop_rows(self, rows: Positions, reason: DropReason) -> Self:
        """Return a copy in which `rows` are dropped for `reason`."""
        drop_reasons = self.drop_reasons.copy()
        drop_reasons[rows] = reason
        return replace(self, drop_reasons=drop_reasons)


def _compute_run_keys(column: pa.ChunkedArray) -> Keys:
    """Return the result of `compute_keys`, hashing each run of equal values only once."""
    runs = pc.run_end_encode(column.combine_chunks())
    return compute_keys(runs.values).repeat(np.diff(runs.run_ends.to_numpy(), prepend=0))


def _compute_block_indices(file_keys: Keys, can_start_block: Mask, block_rows: int) -> Codes:
    """Return the index, within its file, of each row's block of about `block_rows` consecutive rows."""
    rows = np.arange(len(file_keys), dtype=np.uint32)
    file_starts = rows.copy()
    file_starts[1:] *= file_keys[1:] != file_keys[:-1]
    np.maximum.accumulate(file_starts, out=file_starts)
    return (np.maximum(np.maximum.accumulate(rows * can_start_block), file_starts) - file_starts) // block_rows


def preprocess_chunk(
    config: CorpusConfig, store: ChunkStore, count_characters: bool, chunk: SourceChunk
) -> PreprocessedChunk:
    """Segment and filter `chunk`, write its rows to `store`, and return their keys and drop reasons."""
    records, error = chunk.parse_records()
    table = records.table
    rows = CanonicalRows.from_records(records, config)
    texts, ids = rows.texts, compute_row_ids(rows.texts)
    drop_reasons = np.zeros(len(texts), dtype=np.uint8)
    corpus_counts: dict[str, int] = {}
    if config.gate:
        features = compute_features(texts, rows.spans)
        drop_reasons = assign_drop_reasons(features, rows.group_documents(), config.gate)
        if count_characters:
            corpus_counts = _compute_corpus_counts(table, texts, features.words, drop_reasons)

    row_keys = compute_keys(ids)
    clean, spans = texts, config.protect.add_names(texts, rows.spans)
    trigrams = Trigrams.from_texts(texts)
    if config.traps:
        random = RowRandom(row_keys, rows.document_keys, str(config.seed)).enter_scope("traps")
        clean, spans = insert_traps(texts, spans, random, config.traps, config.protect)
        # A trap can create or hide a near-duplicate, and `verify` sees the rows with their traps, so both forms count.
        trigrams = Trigrams.from_batches(
            [trigrams, Trigrams.from_texts(clean).select_lists(clean.lengths != texts.lengths)]
        )
    columns = {
        "id": ids.to_arrow(),
        "doc_id": pc.coalesce(table["document"].cast(pa.string()), table["file"]).take(rows.record_indices),
        "clean": clean.to_arrow(),
        "protected": spans.to_arrow(clean),
    }
    if clean is not texts:
        columns["canonical"] = texts.to_arrow()
    if is_paired := "noisy" in table.column_names:
        noisy = pc.utf8_trim_whitespace(table["noisy"].take(rows.record_indices))
        drop_reasons[np.array(pc.equal(noisy, ""))] = DropReason.EMPTY
        columns["noisy"] = Texts.from_arrow(noisy).normalize_nfc().to_arrow()
        retained = np.flatnonzero(drop_reasons == DropReason.KEPT)
        pairs = (Texts.from_arrow(column.take(retained)) for column in (texts.to_arrow(), columns["noisy"]))
        drop_reasons[retained[~has_known_target(*pairs)]] = DropReason.UNKNOWN_TARGET
    write_table(store.get_path(chunk.name, "rows"), pa.table(columns))
    write_file_atomically(store.get_path(chunk.name, "malformed"), json.dumps(records.malformed))
    trigrams.write_file(store.get_path(chunk.name, "trigrams"))

    record_starts = np.flatnonzero(mark_group_starts(rows.record_indices))
    file_starts = np.flatnonzero(mark_group_starts(rows.file_keys))
    limit_keys = None
    if config.max_rows_per_document:
        # Without an id, the document is a record of a table, or a file of running text.
        record_keys = compute_keys(table["text"])[rows.record_indices]
        limit_keys = np.where(rows.has_document_id | (records.shape == "prose"), rows.document_keys, record_keys)
    return PreprocessedChunk(
        name=chunk.name,
        source_index=chunk.source_index,
        is_first_in_source=chunk.index == 0,
        error=error,
        is_paired=is_paired,
        digest=_compute_records_digest(table),
        malformed_count=len(records.malformed),
        empty_count=len(table) - len(record_starts) if records.shape != "prose" else 0,
        corpus_counts=corpus_counts,
        drop_reasons=drop_reasons,
        row_keys=row_keys,
        document_keys=rows.document_keys,
        has_document_id=rows.has_document_id,
        can_start_block=rows.can_start_block,
        file_starts=dict(zip(rows.file_keys[file_starts].tolist(), file_starts.tolist(), strict=True)),
        limit_keys=limit_keys,
    )


def _compute_corpus_counts(
    records: pa.Table, rows: Texts, features: WordFeatures[Floats], drop_reasons: Bytes
) -> dict[str, int]:
    histogram = np.bincount(Texts.from_arrow(records["text"]).normalize_nfc().codes, minlength=CODE_POINT_COUNT)
    tables = {"letters": LETTERS, "marks": MARKED, "cedillas": CEDILLAS, "commas": membership("șțȘȚ")}
    counts = {name: histogram[table] for name, table in tables.items()} | {
        "old": features.old_spelling,
        "modern": features.modern_spelling,
        "characters": rows.lengths,
        "passed_characters": rows.lengths[drop_reasons == DropReason.KEPT],
    }
    return {name: int(values.sum()) for name, values in counts.items()}


def _has_code_fences(records: pa.Table) -> bool:
    return bool(pc.any(pc.match_substring_regex(records["text"], "```")).as_py())


def _read_source_spans(span_lists: pa.ListArray, texts: Texts) -> Spans:
    spans = span_lists.flatten()
    row_starts = np.repeat(texts.offsets[:-1], np.array(span_lists.value_lengths()))
    ranges = row_starts + np.array(spans.field("start")), row_starts + np.array(spans.field("end"))
    return merge_spans(texts, [create_spans(ranges, "given", True)])


def _compute_records_digest(table: pa.Table) -> bytes:
    digest = sha256()
    for name in ("text", "document", "noisy"):
        if name in table.column_names:
            column = coerce_string_column(table[name].fill_null(""))
            byte_offsets = np.frombuffer(column.buffers()[1], np.int64, len(column) + 1, 8 * column.offset)
            digest.update(np.diff(byte_offsets).astype("<i8").tobytes())
            digest.update(memoryview(column.buffers()[2] or b"")[byte_offsets[0] : byte_offsets[-1]])
    return digest.digest()
