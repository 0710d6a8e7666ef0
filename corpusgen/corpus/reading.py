"""The first pass over all sources, within the recipe's limits."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from functools import partial
from itertools import chain, islice

import numpy as np

from corpusgen.corpus.chunk_store import ChunkStore
from corpusgen.corpus.chunks import SourceChunk, iterate_chunks
from corpusgen.corpus.config import CorpusConfig
from corpusgen.corpus.limits import DocumentRowLimiter, divide_limit
from corpusgen.corpus.preprocessing import PreprocessedChunk, preprocess_chunk
from corpusgen.executors.base import TaskExecutor
from corpusgen.filters.drop_reasons import DropReason
from corpusgen.readers.registry import ResolvedSource

type _Task = Callable[[SourceChunk], PreprocessedChunk]

_LARGE_CHUNK_COUNT = 8
"""From this many chunks, workers start at once, so that the main process need not load the dictionary."""


def preprocess_sources(
    config: CorpusConfig,
    sources: Sequence[ResolvedSource],
    store: ChunkStore,
    executor: TaskExecutor,
    count_characters: bool,
) -> Iterator[tuple[PreprocessedChunk, int]]:
    """Yield each preprocessed chunk, with the number of its rows that are within `config.limit`.

    Raises:
        UserError: A part of a source that is within the limit cannot be read.
    """
    # `config` may be a `Recipe`, whose other fields need not be sent to workers.
    base_config = CorpusConfig.model_construct(**{name: getattr(config, name) for name in CorpusConfig.model_fields})
    task = partial(preprocess_chunk, base_config, store, count_characters)
    read_chunks = partial(_read_chunks, task, executor, config.max_rows_per_document, config.limit is not None)
    if config.limit is None:
        for chunk in read_chunks(list(enumerate(sources))):
            if chunk.error:
                raise chunk.error
            yield chunk, len(chunk.drop_reasons)
        return

    # A source's limit depends on what the others can supply, so each is read up to the whole limit first.
    source_chunks, available_counts = [], []
    for indexed_source in enumerate(sources):
        chunks, count = [], 0
        for chunk in read_chunks([indexed_source]):
            chunks.append(chunk)
            count += int((chunk.drop_reasons == DropReason.KEPT).sum())
            if chunk.error or count >= config.limit:
                count = config.limit
                break
        source_chunks.append(chunks)
        available_counts.append(count)
    source_limits = divide_limit(config.limit, available_counts)
    for chunks, max_rows, count in zip(source_chunks, source_limits, available_counts, strict=True):
        yield from _truncate_chunks(chunks, max_rows if max_rows < count or count == config.limit else None)


def _read_chunks(
    task: _Task,
    executor: TaskExecutor,
    max_rows_per_document: int | None,
    is_limited: bool,
    indexed_sources: list[tuple[int, ResolvedSource]],
) -> Iterator[PreprocessedChunk]:
    limiter = None
    with closing(chunk for index, source in indexed_sources for chunk in iterate_chunks(source, index)) as stream:
        head = list(islice(stream, 0 if is_limited else _LARGE_CHUNK_COUNT))
        is_large, chunks = len(head) == _LARGE_CHUNK_COUNT, chain(iter(head), stream)
        del head
        for chunk in executor.map(task, chunks, description="Reading", long_running=is_large):
            if max_rows_per_document and chunk.limit_keys is not None:
                if limiter is None or chunk.is_first_in_source:
                    limiter = DocumentRowLimiter(max_rows_per_document)
                rows = np.flatnonzero(chunk.drop_reasons == DropReason.KEPT)
                chunk = chunk.drop_rows(
                    rows[limiter.find_excess_rows(chunk.limit_keys[rows])], DropReason.DOCUMENT_LIMIT
                )
            yield chunk


def _truncate_chunks(chunks: list[PreprocessedChunk], max_rows: int | None) -> Iterator[tuple[PreprocessedChunk, int]]:
    """Yield chunks and their row counts until `max_rows` rows are retained. None yields every row."""
    for chunk in chunks if max_rows != 0 else ():
        retained = np.flatnonzero(chunk.drop_reasons == DropReason.KEPT)
        if max_rows is not None and len(retained) >= max_rows:
            yield chunk, int(retained[max_rows - 1]) + 1
            return
        if chunk.error:
            raise chunk.error
        yield chunk, len(chunk.drop_reasons)
        max_rows = None if max_rows is None else max_rows - len(retained)
