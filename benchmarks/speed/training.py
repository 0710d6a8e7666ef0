"""Speed of the interfaces for custom steps and training code, compared with nlpaug."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import datasets
import numpy as np
from nlpaug.augmenter.char import KeyboardAug

from benchmarks.cases import Case, Peer
from benchmarks.prose import count_megabytes, load_sentences
from benchmarks.timing import Call
from corpusgen import Pipeline, labels
from corpusgen.transforms import Replacements, TextTransform

_SAMPLE_ROWS = 1000
_NOISE = Pipeline(["typos", "strip"])


class Abbreviate(TextTransform):
    """Replace two frequent words, which changes most rows."""

    def rewrite_text(self, text: str, random: np.random.Generator) -> str:
        return text.replace(" pentru ", " pt ").replace(" de ", " d ")


def create_call(prepare: Callable[[list[str]], Callable[[], object]], scale: int) -> Call:
    rows = load_sentences()[: _SAMPLE_ROWS * scale]
    return Call(prepare(rows), count_megabytes(rows))


def prepare_step(step: TextTransform | Replacements, rows: list[str]) -> Callable[[], object]:
    return partial(Pipeline([step]).batch, rows)


def prepare_row_map(rows: list[str]) -> Callable[[], object]:
    return partial(datasets.Dataset.from_dict({"text": rows}).map, lambda row: _NOISE(row["text"]), new_fingerprint="a")


def prepare_transform(rows: list[str]) -> Callable[[], object]:
    dataset = datasets.Dataset.from_dict({"text": rows})
    dataset.set_transform(lambda batch: _NOISE.batch(batch["text"]).to_pydict())
    return lambda: list(dataset.iter(32))


def prepare_character_labels(rows: list[str]) -> Callable[[], object]:
    table = _NOISE.batch(rows)
    return lambda: labels.decode_labels(table["input"], labels.encode_labels(table["input"], table["target"]))


def prepare_token_tags(rows: list[str]) -> Callable[[], object]:
    table = _NOISE.batch(rows)
    inputs = table["input"].to_pylist()
    offsets = [np.array([match.span() for match in re.finditer(r"\S{1,5}", text)]) for text in inputs]
    return lambda: labels.decode_token_tags(inputs, labels.encode_token_tags(inputs, table["target"], offsets), offsets)


def prepare_span_mapping(rows: list[str]) -> Callable[[], object]:
    annotated = [
        (row, [match.span() for match in re.finditer(r"\w{8,}", row["clean"])])
        for row in _NOISE.batch(rows).to_pylist()
    ]

    def map_round_trips() -> None:
        for row, spans in annotated:
            labels.map_spans_to_clean(row, labels.map_spans_to_input(row, spans))

    return map_round_trips


def create_cases(temporary_directory: Path) -> Iterator[Case]:
    datasets.disable_progress_bars()
    nlpaug = Peer("nlpaug", create_call(lambda rows: partial(KeyboardAug().augment, rows), 1))
    replacements = Replacements(table={"rn": "m", "pentru": "pt", "și": {"si": 3, "shi": 1}, "de": "d"}, rate=0.5)
    for feature, prepare, goals in (
        ("A `TextTransform` that replaces two words, with protection", partial(prepare_step, Abbreviate()), (1,)),
        ("`replacements` with four keys, with protection", partial(prepare_step, replacements), (1,)),
        ("`typos` and `strip`, `Dataset.map` by row", prepare_row_map, ()),
        ("`typos` and `strip`, `set_transform` with 32 rows a call", prepare_transform, ()),
        ("Encoding and decoding character labels", prepare_character_labels, ()),
        ("Encoding and decoding token tags", prepare_token_tags, ()),
        ("Mapping spans to the input and back", prepare_span_mapping, ()),
    ):
        yield Case(feature, partial(create_call, prepare), nlpaug, goals, rounds=3)
