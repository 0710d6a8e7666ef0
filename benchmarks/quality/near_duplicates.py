"""Accuracy and scaling of the near-duplicate search: `python -m benchmarks.quality.near_duplicates`."""

import random
import re
import string
import time
from itertools import combinations
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.data import read_texts
from corpusgen.arrays.kernels import set_kernel_mode
from corpusgen.arrays.texts import Texts
from corpusgen.deduplication.leaks import Leak, find_split_leaks
from corpusgen.deduplication.near_duplicates import TrigramFile, find_near_duplicates
from corpusgen.deduplication.trigrams import Trigrams
from corpusgen.executors.local import SerialExecutor

WORD = re.compile(r"[^\W\d_]+")
UNMARKED = str.maketrans("ăâîșțşţ", "aaistst")
ROW_COUNTS = (10_000, 100_000, 1_000_000)


def find_pairs_by_brute_force(rows: list[str]) -> set[tuple[int, int]]:
    """Return each pair of near-duplicates, as (later row, earlier row)."""

    def extract_trigrams(row: str) -> set[tuple[str, ...]]:
        words = WORD.findall(row.lower().translate(UNMARKED))
        return {tuple(words[first : first + 3]) for first in range(max(1, len(words) - 2))} if words else set()

    pairs = combinations(enumerate(map(extract_trigrams, rows)), 2)
    return {(j, i) for (i, a), (j, b) in pairs if not a.isdisjoint(b) and 5 * len(a & b) >= 4 * len(a | b)}


def find_earlier_matches(rows: list[str]) -> dict[int, int]:
    """Return one earlier near-duplicate of each row that has any."""
    with TemporaryDirectory() as directory:
        Trigrams.from_texts(Texts.from_strings(rows)).write_file(path := Path(directory, "trigrams"))
        matches = find_near_duplicates(
            [TrigramFile(path, 0, 0)], SerialExecutor(), Path(directory), across_levels=False
        )
    return dict(zip(*(indices.tolist() for indices in matches), strict=True))


def find_row_leaks(splits: dict[str, list[str]], shard_rows: int = 100_000) -> list[Leak]:
    """Run the leak check of `verify` on the rows of each split."""

    def create_reader(rows: list[str]):
        return lambda: (Texts.from_strings(rows[start : start + 4096]) for start in range(0, len(rows), 4096))

    shards = {
        split: [create_reader(rows[start : start + shard_rows]) for start in range(0, len(rows), shard_rows)]
        for split, rows in splits.items()
    }
    with TemporaryDirectory() as directory:
        return find_split_leaks(shards, SerialExecutor(), Path(directory))


def generate_templated_rows(count: int, slot_count: int = 22, fixed_words: int = 1, seed: int = 0) -> list[str]:
    """Return distinct variants of one sentence that has `fixed_words` words before each of its two-way word slots."""
    rng = random.Random(seed)

    def generate_word() -> str:
        return "".join(rng.choices(string.ascii_lowercase, k=6))

    prefixes = [[generate_word() for _ in range(fixed_words)] for _ in range(slot_count)]
    slots = [[" ".join([*prefix, generate_word()]) for _ in range(2)] for prefix in prefixes]
    variants = rng.sample(range(2**slot_count), count)
    return [" ".join([slot[variant >> index & 1] for index, slot in enumerate(slots)]) for variant in variants]


def measure_search_seconds(rows: list[str], rounds: int) -> float:
    """Return the minimum CPU time of the leak check on `rows`, divided into splits of 80%, 10% and 10%."""
    tenth, times = len(rows) // 10, []
    for _ in range(rounds):
        start = time.process_time()
        find_row_leaks({"train": rows[2 * tenth :], "validation": rows[tenth : 2 * tenth], "test": rows[:tenth]})
        times.append(time.process_time() - start)
    return min(times)


def main() -> None:
    set_kernel_mode("compiled")
    rows = [row for row in dict.fromkeys(read_texts("clean/legislation_procurement.jsonl.gz")) if len(row.split()) > 5]
    pairs, matches = find_pairs_by_brute_force(rows[:5000]), find_earlier_matches(rows[:5000])
    print(
        f"5,000 rows of legislation: {len({*matches.items()} & pairs):,} of the {len(dict(pairs)):,} rows with an "
        f"earlier near-duplicate were found, and {len({*matches.items()} - pairs)} false matches"
    )
    for fixed_words in (0, 1, 2):
        rows = generate_templated_rows(ROW_COUNTS[-1], fixed_words=fixed_words)
        times = [measure_search_seconds(rows[:count], 3 if count < 10**6 else 1) for count in ROW_COUNTS]
        results = ", ".join(f"{count:,} rows {seconds:.2f}" for count, seconds in zip(ROW_COUNTS, times, strict=True))
        print(f"22 slots in {22 * (fixed_words + 1)} words, in CPU-seconds: {results}", flush=True)


if __name__ == "__main__":
    main()
