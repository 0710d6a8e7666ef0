"""Sources as a stream of chunks, each the input of one task.

A boundary inside a file depends only on that file, so the order and the names of files cannot change which rows the
quality filter classifies together. Most blocks stay unparsed until they reach a worker.
"""

from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

import pyarrow as pa
import pyarrow.compute as pc

from corpusgen.errors import UserError
from corpusgen.readers.records import DeferredRecords, Records
from corpusgen.readers.registry import ResolvedSource

CHUNK_BYTES = 2 << 20
"""The size after which a chunk ends at the next document boundary. It makes NumPy's call overhead negligible."""
_MAX_CHUNK_BYTES = 4 << 20
"""The size after which a chunk ends even inside a document."""

type _Block = Records | DeferredRecords


@dataclass(frozen=True)
class SourceChunk:
    """Consecutive records of one source, all with the same shape and columns."""

    source_index: int
    index: int
    """The index among the chunks of its source."""
    blocks: list[_Block]
    error: UserError | None = None
    """The read error that follows these blocks. It is not raised here, because `limit` may stop reading before it."""

    @property
    def name(self) -> str:
        return f"{self.source_index}-{self.index}"

    def parse_records(self) -> tuple[Records, UserError | None]:
        """Return the records before the first error, and that error. The table has an extra `file` column."""
        parsed: list[Records] = []
        try:
            for block in self.blocks:
                for records in _parse_block(block):
                    parsed.append(records)
        except UserError as error:
            return _concatenate_records(parsed), error
        return _concatenate_records(parsed), self.error


def iterate_chunks(source: ResolvedSource, source_index: int) -> Generator[SourceChunk]:
    """Yield the chunks of `source`. The last one holds the read error, if there is one."""
    index = 0
    pending: list[_Block] = []
    try:
        for block, starts_chunk in _mark_chunk_starts(source):
            if pending and (starts_chunk or _get_layout(block) != _get_layout(pending[0])):
                yield SourceChunk(source_index, index, _merge_parsed_blocks(pending))
                index, pending = index + 1, []
            pending.append(block)
    except UserError as error:
        yield SourceChunk(source_index, index, _merge_parsed_blocks(pending), error)
    else:
        if pending:
            yield SourceChunk(source_index, index, _merge_parsed_blocks(pending))


def _mark_chunk_starts(source: ResolvedSource) -> Iterator[tuple[_Block, bool]]:
    """Yield each block, and whether a chunk starts with it. A block that contains a boundary is yielded in two."""
    chunk_bytes = 0
    for single_file_source in [replace(source, files=[file]) for file in source.files] or [source]:
        file_bytes, previous = 0, None
        for unparsed in single_file_source.read_blocks():
            for block in _parse_block(unparsed) if file_bytes >= CHUNK_BYTES else [unparsed]:
                starts_chunk = previous is None and chunk_bytes >= CHUNK_BYTES
                if isinstance(block, Records) and file_bytes >= CHUNK_BYTES:
                    boundary = _find_document_boundary(previous, block.table)
                    starts_chunk = boundary is not None or file_bytes >= _MAX_CHUNK_BYTES
                    if boundary:
                        yield Records(block.table[:boundary], block.shape), False
                        block = replace(block, table=block.table[boundary:])
                if starts_chunk:
                    chunk_bytes = file_bytes = 0
                yield block, starts_chunk
                size = _measure_block(block)
                chunk_bytes, file_bytes, previous = chunk_bytes + size, file_bytes + size, block


def _find_document_boundary(previous: _Block | None, table: pa.Table) -> int | None:
    """Return the index of the first row of `table` that is known to start a document."""
    if not len(table):
        return 0
    has_previous_row = isinstance(previous, Records) and len(previous.table)
    document = previous.table["document"][-1] if isinstance(previous, Records) and has_previous_row else None
    is_same = pc.equal(table["document"], table["document"][0] if document is None else document)
    index = is_same.fill_null(False).index(False).as_py()
    return None if index < 0 else int(index)


def _parse_block(block: _Block) -> Iterator[Records]:
    return block.parse() if isinstance(block, DeferredRecords) else iter([block])


def _measure_block(block: _Block) -> int:
    if isinstance(block, DeferredRecords):
        return block.size
    return int(block.table["text"].nbytes) + sum(map(len, block.malformed))


def _get_layout(block: _Block) -> tuple[str, set[str]]:
    return block.shape, set(block.column_names if isinstance(block, DeferredRecords) else block.table.column_names)


def _merge_parsed_blocks(blocks: list[_Block]) -> list[_Block]:
    """Copy consecutive parsed blocks into one, so that pickling a slice does not serialize its parent buffer."""
    merged: list[_Block] = []
    for _, group in groupby(blocks, type):
        run = list(group)
        parsed = [block for block in run if isinstance(block, Records)]
        merged += [_concatenate_records(parsed)] if parsed else run
    return merged


def _concatenate_records(blocks: Sequence[Records]) -> Records:
    malformed = tuple(message for block in blocks for message in block.malformed)
    if not (nonempty := [block for block in blocks if len(block.table)] or blocks[:1]):
        schema = pa.schema(dict.fromkeys(("text", "document", "file"), pa.large_string()))
        return Records(schema.empty_table(), "records")
    table = pa.concat_tables(block.table.select(nonempty[0].table.column_names) for block in nonempty)
    return Records(table.combine_chunks(), nonempty[0].shape, malformed)
