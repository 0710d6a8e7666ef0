"""Speed of the remaining commands, including start-up. `publish` and `load` use a fake Hub on loopback."""

import shutil
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import polars as pl

from benchmarks.cases import Case
from benchmarks.prose import write_synthetic_corpus
from benchmarks.speed.build import create_build_command
from benchmarks.speed.scoring import create_jiwer_peer
from benchmarks.timing import Call, Subprocess
from corpusgen.arrays.texts import Texts
from corpusgen.dataset.content_digest import compute_content_digest
from corpusgen.dataset.loading import open_dataset
from corpusgen.models.spec import load_restorer
from tests.fake_hub import FakeHub

_STREAMING_MEGABYTES, _MODEL_MEGABYTES = 3, 0.05
"""The input size in megabytes for commands that stream text, and for those that run a model."""


@dataclass(frozen=True)
class InputFiles:
    """A source file, its dataset, and the train split as pairs and as one text file per column."""

    directory: Path
    size: float

    def __truediv__(self, name: str) -> Path:
        return self.directory / name


@cache
def create_input_files(temporary_directory: Path, size: float) -> InputFiles:
    (directory := temporary_directory / str(size)).mkdir()
    create_build_command(
        directory / "text.jsonl", size := write_synthetic_corpus(directory / "text.jsonl", size)
    ).measure_time()
    rows = pl.DataFrame(open_dataset(directory / "out").read("hurried", "train", ["input", "target", "clean"]))
    restored = load_restorer("lexicon").restore(Texts.from_arrow(rows["input"])).to_list()
    for name, column in (("input", rows["input"]), ("target", rows["target"]), ("lexicon", restored)):
        (directory / f"{name}.txt").write_text("".join(f"{row}\n" for row in column), encoding="utf-8")
    rows.select("clean", noisy="input").write_ndjson(directory / "pairs.jsonl")
    return InputFiles(directory, size)


def create_digest_call(temporary_directory: Path, scale: int) -> Call:
    inputs = create_input_files(temporary_directory, _STREAMING_MEGABYTES * scale)
    dataset = open_dataset(inputs / "out")
    tables = [dataset.read("hurried", split) for split in dataset.splits]
    return Call(partial(compute_content_digest, tables), inputs.size)


def create_cases(temporary_directory: Path) -> Iterator[Case]:
    output_directory = temporary_directory / "made"

    def create_subprocess(arguments: Callable[[InputFiles], list[object]], size: float, scale: int) -> Subprocess:
        inputs = create_input_files(temporary_directory, size * scale)
        clear = partial(shutil.rmtree, output_directory, ignore_errors=True)
        return Subprocess(arguments(inputs), inputs.size, hub.get_environment(output_directory), clear)

    def create_case(
        name: str,
        arguments: Callable[[InputFiles], list[object]],
        size: float = _STREAMING_MEGABYTES,
        **options: object,
    ) -> Case:
        work = partial(create_subprocess, lambda inputs: ["-m", "corpusgen", name.split()[0], *arguments(inputs)], size)
        return Case(f"`corpusgen {name}`, {size:g} MB", work, rounds=2, **options)

    def get_dataset_arguments(inputs: InputFiles) -> list[object]:
        return [inputs / "out", inputs / "lexicon.txt", "--split=train"]

    def get_text_file_arguments(inputs: InputFiles) -> list[object]:
        return [
            "--input",
            inputs / "input.txt",
            "--target",
            inputs / "target.txt",
            "--prediction",
            inputs / "lexicon.txt",
        ]

    with FakeHub() as hub:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        jiwer = create_jiwer_peer("target")
        yield create_case("preview", lambda inputs: ["typos", "--source", inputs / "text.jsonl"])
        yield create_case("audit", lambda inputs: [inputs / "text.jsonl"])
        yield create_case("verify", lambda inputs: [inputs / "out"])
        yield create_case(
            "build robustness",
            lambda inputs: [
                "robustness",
                "--source",
                inputs / "text.jsonl",
                "--no-baseline",
                "--out",
                output_directory,
            ],
        )
        yield Case("Content digest of a split", partial(create_digest_call, temporary_directory))
        yield create_case("score --target", get_text_file_arguments, peer=jiwer)
        yield create_case("score", get_dataset_arguments, peer=jiwer)
        yield create_case(
            "score --report",
            lambda inputs: [*get_dataset_arguments(inputs), "--report", temporary_directory / "report.html"],
        )
        yield create_case("compare", lambda inputs: [*get_dataset_arguments(inputs), inputs / "input.txt"])
        yield create_case(
            "fit-channel",
            lambda inputs: [inputs / "pairs.jsonl", "--out", output_directory / "channel.json"],
            10 * _MODEL_MEGABYTES,
        )
        yield create_case("restore", lambda inputs: [inputs / "input.txt"], _MODEL_MEGABYTES)
        yield create_case("evaluate", lambda inputs: [inputs / "out", "--model=lexicon", "--out", output_directory])
        yield create_case(
            "train",
            lambda inputs: ["reference", inputs / "out", "--epochs=1", "--out", output_directory],
            _MODEL_MEGABYTES,
        )
        yield create_case("publish", lambda inputs: [inputs / "out", f"someone/set-{inputs.size:.0f}"])

        def get_load_arguments(inputs: InputFiles) -> list[object]:
            return [
                "-c",
                f"import corpusgen; corpusgen.load('someone/set-{inputs.size:.0f}', 'hurried', split='train')",
            ]

        yield Case(
            f"`corpusgen.load`, {_STREAMING_MEGABYTES} MB",
            partial(create_subprocess, get_load_arguments, _STREAMING_MEGABYTES),
            rounds=2,
        )
        hub.shutdown()
