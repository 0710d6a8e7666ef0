"""Benchmark text: real sentences of four genres, and synthetic sentences sampled from them."""

import random
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.data import read_texts

# The code is tuned on other files than these.
_FILES = (
    "training/wikipedia_mlqe.jsonl.gz",
    "spans/ronec_v2_validtest.jsonl.gz",
    "clean/parlamint_ro_2020.jsonl",
    "clean/ro_sts.jsonl.gz",
)
_BATCH_ROWS, _DOCUMENT_ROWS, _MAX_WORDS = 4000, 40, 120


@cache
def load_sentences() -> list[str]:
    """Load 3.4 MB of Wikipedia, news, parliament and caption sentences, shuffled."""
    rows = [row for name in _FILES for row in read_texts(name)]
    random.Random(0).shuffle(rows)
    return rows


def count_megabytes(rows: list[str]) -> float:
    return sum(len(row.encode()) for row in rows) / 1e6


def write_synthetic_corpus(path: Path, megabytes: float, seed: int = 0) -> float:
    """Write about `megabytes` of synthetic sentences as JSONL, 40 per document, and return the actual size."""
    byte_count = row_count = 0
    with path.open("wb") as lines:
        for text in _generate_sentences(seed):
            selected = text.filter(byte_count + text.str.len_bytes().cum_sum() < megabytes * 1e6)
            doc_ids = (pl.int_range(row_count, row_count + len(selected), eager=True) // _DOCUMENT_ROWS).cast(pl.String)
            pl.DataFrame({"doc_id": doc_ids, "text": selected}).write_ndjson(lines)
            byte_count, row_count = byte_count + int(selected.str.len_bytes().sum()), row_count + len(selected)
            if len(selected) < len(text):
                break
    return byte_count / 1e6


def _generate_sentences(seed: int) -> Iterator[pl.Series]:
    """Yield batches of sentences sampled from a word bigram model of the real text.

    Each sentence jumps to a random word after its fourth, because short chains would produce duplicates.
    """
    lines = pl.Series(load_sentences()).str.split(" ")
    words, ends = lines.explode(), lines.list.len().cum_sum().to_numpy().astype(np.int64)
    word_ids, is_last = words.rank("dense").to_numpy() - 1, np.isin(np.arange(len(words)), ends - 1)
    positions_by_word, counts = np.argsort(word_ids, kind="stable"), np.bincount(word_ids)
    word_starts, starts, generator = np.cumsum(counts) - counts, np.append(0, ends[:-1]), np.random.default_rng(seed)
    while True:
        row, position, steps = np.arange(_BATCH_ROWS), generator.choice(starts, _BATCH_ROWS), []
        for length in range(_MAX_WORDS):
            steps.append((row, position))
            if length < 4:
                position = np.where(
                    is_last[position] | (length == 3),
                    generator.choice(np.flatnonzero(~is_last), len(position)),
                    position,
                )
            row, position = row[~is_last[position]], position[~is_last[position]]
            other_occurrence = positions_by_word[
                word_starts[word_ids[position]] + generator.integers(counts[word_ids[position]])
            ]
            position = np.where(is_last[other_occurrence], position, other_occurrence) + 1
        row, position = map(np.concatenate, zip(*steps, strict=True))
        sampled = pl.DataFrame({"row": row, "word": words.gather(position)})
        yield sampled.group_by("row", maintain_order=True).agg(pl.col("word").str.join(" "))["word"]
