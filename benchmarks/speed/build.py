"""Speed of a complete build, compared with a script that uses `datasets.map` and nlpaug."""

import json
import random
import shutil
import string
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import mkdtemp

import datasets
from nlpaug.augmenter.char import KeyboardAug

from benchmarks.cases import Case, Peer
from benchmarks.prose import count_megabytes, write_synthetic_corpus
from benchmarks.quality.faults import write_recipe
from benchmarks.quality.near_duplicates import generate_templated_rows
from benchmarks.quality.scale import CONFIGS
from benchmarks.timing import Call, Subprocess

_BOILERPLATE = (
    "Prezenta hotărâre se publică în Monitorul Oficial și se comunică domnului {} prin grija secretarului general "
    "al consiliului din județ."
)


def create_peer_script(directory: Path) -> Call:
    """Create the peer. Its imports are not timed, and it gets a smaller file because its time is linear."""
    size, keyboard = write_synthetic_corpus(directory / "script.jsonl", 5), KeyboardAug()
    datasets.disable_progress_bars()

    def run_script() -> None:
        rows = datasets.Dataset.from_json(str(directory / "script.jsonl"), cache_dir=mkdtemp(dir=directory))
        noisy = rows.map(lambda batch: {"input": keyboard.augment(batch["text"])}, batched=True)
        noisy.to_parquet(directory / "noisy.parquet")

    return Call(run_script, size)


def create_build_command(source: Path, size: float, *options: str, **recipe_keys: object) -> Subprocess:
    """Create a command that builds `source` into the sibling directory `out`."""
    recipe, output_directory = (
        write_recipe(source.with_suffix(".yaml"), sources=[source.name], configs=CONFIGS, **recipe_keys),
        source.parent / "out",
    )
    arguments = "-m", "corpusgen", "build", recipe, "--out", output_directory, "--no-baseline", *options
    return Subprocess(arguments, size, setup=partial(shutil.rmtree, output_directory, ignore_errors=True))


def create_cases(temporary_directory: Path) -> Iterator[Case]:
    def create_prose_build(size: float, workers: int, scale: int) -> Subprocess:
        return create_build_command(
            source := temporary_directory / "text.jsonl",
            write_synthetic_corpus(source, size * scale),
            f"--workers={workers}",
        )

    def create_lines_build(rows: list[str]) -> Subprocess:
        (source := temporary_directory / "lines.txt").write_text("\n".join(rows), encoding="utf-8")
        return create_build_command(source, count_megabytes(rows), "--workers=1")

    def create_plain_text_build(scale: int) -> Subprocess:
        write_synthetic_corpus(temporary_directory / "text.jsonl", 3 * scale)
        return create_lines_build(
            [json.loads(line)["text"] for line in (temporary_directory / "text.jsonl").read_bytes().splitlines()]
        )

    def create_boilerplate_build(scale: int) -> Subprocess:
        letters = partial(random.Random(0).choices, string.ascii_lowercase, k=9)
        return create_lines_build([_BOILERPLATE.format("".join(letters()).title()) for _ in range(20_000 * scale)])

    def create_template_build(scale: int) -> Subprocess:
        rows = generate_templated_rows(10_000 * scale)
        (source := temporary_directory / "template.txt").write_text("\n\n".join(rows), encoding="utf-8")
        return create_build_command(source, count_megabytes(rows), "--workers=1", gate=False)

    def create_audit(scale: int) -> Subprocess:
        size = write_synthetic_corpus(source := temporary_directory / "text.jsonl", 10 * scale)
        return Subprocess(("-m", "corpusgen", "audit", source, "--workers=1"), size)

    create_prose_build(1, 1, 1).measure_time()
    peer = Peer("the script", create_peer_script(temporary_directory))
    yield Case(
        "`build`, 100 MB, one worker",
        partial(create_prose_build, 100, 1),
        peer,
        (8, 20),
        rounds=3,
        measure_growth=False,
        is_headline=True,
    )
    yield Case(
        "The same on two, in elapsed time",
        partial(create_prose_build, 100, 2),
        peer,
        rounds=1,
        measure_growth=False,
        use_wall_time=True,
    )
    yield Case("`build`, 10 MB", partial(create_prose_build, 10, 1), peer, rounds=1)
    yield Case("`build`, 3 MB of plain text", create_plain_text_build, rounds=1)
    yield Case("`build`, 3 MB of one form letter", create_boilerplate_build, rounds=1)
    yield Case("`build`, 3 MB of one sentence with 22 word slots", create_template_build, rounds=1)
    yield Case("`audit`, 10 MB", create_audit, rounds=1)
