"""Stability and size of splits on real text: `python -m benchmarks.quality.splits`."""

import json
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.data import DATA_DIRECTORY, read_records
from corpusgen.corpus.chunk_store import read_table
from corpusgen.corpus.config import CorpusConfig
from corpusgen.corpus.preparation import prepare_corpus
from corpusgen.executors.local import SerialExecutor

SEEDS = range(10)
LEGISLATION = "clean/legislation_recent.jsonl.gz"
APPENDED_FRACTION = 0.05


def map_rows_to_splits(path: Path, seed: int) -> dict[str, str]:
    """Return the split of each row id under the default recipe keys."""
    with TemporaryDirectory() as directory:
        corpus = prepare_corpus(CorpusConfig(sources=[path], seed=seed), Path(directory), SerialExecutor())
        return {id_: file.split for file in corpus.split_files for id_ in read_table(file.path)["id"].to_pylist()}


def report_appending(name: str, lines: list[str], directory: Path) -> None:
    """Print how rows move when the last `APPENDED_FRACTION` of `lines` is appended to a file, which is also renamed."""
    before_path, after_path = directory / f"before-{name}", directory / f"after-{name}"
    before_path.write_text("\n".join(lines[: round(len(lines) / (1 + APPENDED_FRACTION))]), encoding="utf-8")
    after_path.write_text("\n".join(lines), encoding="utf-8")
    moves, errors = Counter(), []
    for seed in SEEDS:
        before, after = (map_rows_to_splits(path, seed) for path in (before_path, after_path))
        moves.update((split, after[row_id]) for row_id, split in before.items() if row_id in after)
        sizes = Counter(after.values())
        errors += [
            abs(sizes[split] / len(after) - value) for split, value in CorpusConfig(sources=["-"]).splits.items()
        ]
    moved_count = sum(count for (old, new), count in moves.items() if old != new)
    print(
        f"{name}: {moved_count / moves.total():.2%} of rows moved, {moves['train', 'test']} from train to test; "
        f"the largest error in a split's size is {100 * max(errors):.1f} points",
        flush=True,
    )


def main() -> None:
    with TemporaryDirectory() as directory:
        report_appending("legislation.jsonl", [*map(json.dumps, read_records(LEGISLATION))], Path(directory))
        lines = (DATA_DIRECTORY / "clean/common_voice_ro.txt").read_text(encoding="utf-8").splitlines()
        report_appending("common_voice.txt", lines, Path(directory))


if __name__ == "__main__":
    main()
