"""The text steps through each interface, compared with nlpaug and textnoisr."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import batched
from pathlib import Path

import datasets
import pyarrow as pa
from nlpaug.augmenter.char import KeyboardAug
from textnoisr.noise import CharNoiseAugmenter

from benchmarks.cases import Case, Peer
from benchmarks.prose import count_megabytes, load_sentences
from benchmarks.timing import Call
from corpusgen import Pipeline

STEPS = ("typos", "strip", "partial_strip", "substitutes", "casing", "old_orthography")
_SAMPLE_ROWS = 500


def create_list_call(pipeline: Pipeline, scale: int) -> Call:
    return Call(partial(pipeline.batch, rows := load_sentences() * scale), count_megabytes(rows))


def create_column_call(pipeline: Pipeline, scale: int) -> Call:
    return Call(partial(pipeline.batch, pa.array(rows := load_sentences() * scale)), count_megabytes(rows))


def create_dataset_call(pipeline: Pipeline, scale: int) -> Call:
    dataset = datasets.Dataset.from_dict({"text": (rows := load_sentences() * scale)}).with_format("arrow")
    mapped = partial(dataset.map, lambda table: pipeline.batch(table["text"]), batched=True, new_fingerprint="timed")
    return Call(mapped, count_megabytes(rows))


def create_small_batch_call(pipeline: Pipeline, scale: int) -> Call:
    rows = load_sentences()[: 4 * _SAMPLE_ROWS * scale]
    return Call(lambda: [pipeline.batch(batch) for batch in batched(rows, 100, strict=False)], count_megabytes(rows))


def create_per_row_call(pipeline: Pipeline, scale: int) -> Call:
    rows = load_sentences()[: _SAMPLE_ROWS * scale]
    return Call(lambda: [*map(pipeline, rows)], count_megabytes(rows))


INTERFACES: dict[str, Callable[[Pipeline, int], Call]] = {
    "a list": create_list_call,
    "an Arrow column": create_column_call,
    "`Dataset.map`": create_dataset_call,
    "100 rows a call": create_small_batch_call,
    "one sentence a call": create_per_row_call,
}


def create_cases(temporary_directory: Path) -> Iterator[Case]:
    datasets.disable_progress_bars()
    sample, keyboard, textnoisr = (
        load_sentences()[: 2 * _SAMPLE_ROWS],
        KeyboardAug(),
        CharNoiseAugmenter(noise_level=0.03),
    )
    nlpaug = Peer("nlpaug", Call(partial(keyboard.augment, sample), count_megabytes(sample)))

    protected = Pipeline(["typos", "casing", "strip"])
    goals = {create_list_call: (25, 50), create_per_row_call: (0.7, 2)}
    for interface, work in INTERFACES.items():
        feature = f"`typos`, `casing` and `strip` with default protection, {interface}"
        yield Case(feature, partial(work, protected), nlpaug, goals.get(work, ()), is_headline=work in goals)

    unprotected = {step: Pipeline([step], protect=None) for step in STEPS}
    for step, pipeline in unprotected.items():
        for interface, work in INTERFACES.items():
            yield Case(f"`{step}` without protection, {interface}", partial(work, pipeline), nlpaug)

    textnoisr_peer = Peer("textnoisr", Call(lambda: [*map(textnoisr.add_noise, sample)], count_megabytes(sample)))
    typos = partial(create_list_call, unprotected["typos"])
    yield Case("`typos` without protection, a list", typos, textnoisr_peer, measure_growth=False)
    yield Case(
        "`ocr_channel`, a list", partial(create_list_call, Pipeline(["ocr_channel"], protect=None)), nlpaug, rounds=2
    )

    def create_paired_call(step: str, scale: int) -> Call:
        rows = load_sentences()[: _SAMPLE_ROWS * scale]
        noisy = Pipeline(["typos", "strip"]).batch(rows)["input"]
        return Call(partial(Pipeline([step], protect=None).batch, rows, noisy=noisy), count_megabytes(rows))

    for step in ("nlpaug", "observed"):
        yield Case(f"`{step}`, a list", partial(create_paired_call, step), nlpaug, rounds=3)
