"""Span detection quality on real text: `python -m benchmarks.quality.spans [--development]`."""

import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from benchmarks.data import read_records
from corpusgen.arrays.texts import Texts
from corpusgen.protect.protection import Protection

type Span = dict[str, Any]

MARKUP = ("spans/hf_course_md.jsonl.gz", "spans/opensource_guide_md.jsonl")
TEXTBOOK = "spans/uso_textbook.jsonl"
NOVELS = tuple(f"historical/eltec_{name}.jsonl.gz" for name in ("a_spelling", "i_spelling", "archaic"))


@dataclass(frozen=True)
class Proportion:
    count: int
    total: int

    @classmethod
    def from_outcomes(cls, outcomes: Iterable[bool]) -> Proportion:
        counts = Counter(outcomes)
        return cls(counts[True], counts.total())

    def __float__(self) -> float:
        return self.count / self.total

    def __str__(self) -> str:
        return f"{float(self):8.2%}  {self.count:,} of {self.total:,}"


def detect_spans(rows: list[dict[str, Any]]) -> Iterator[tuple[dict[str, Any], list[Span]]]:
    """Return each row with its spans. The text is not normalized, so that the labelled offsets stay valid."""
    texts, protection = Texts.from_strings([row["text"] for row in rows]), Protection()
    spans = protection.add_names(texts, protection.find_spans(texts))
    return zip(rows, spans.to_arrow(texts).to_pylist(), strict=True)


def is_covered(text: str, gold: Span, spans: list[Span]) -> bool:
    """Return whether every letter and digit of a labelled span is protected."""
    inside = (position for position in range(gold["start"], gold["end"]) if text[position].isalnum())
    return all(any(span["start"] <= position < span["end"] for span in spans) for position in inside)


def has_overlap(span: Span, others: list[Span]) -> bool:
    return any(other["start"] < span["end"] and span["start"] < other["end"] for other in others)


def measure_names(file: str) -> tuple[Proportion, Proportion]:
    """Return the recall of labelled names, and the fraction of detected names that overlap no entity."""
    rows = list(detect_spans(read_records(file)))
    return (
        Proportion.from_outcomes(is_covered(row["text"], name, spans) for row, spans in rows for name in row["names"]),
        Proportion.from_outcomes(
            not has_overlap(span, row["spans"]) for row, spans in rows for span in spans if span["kind"] == "name"
        ),
    )


def measure_frozen_characters(file: str) -> Proportion:
    """Return the frozen fraction of a prose file, which is an upper bound on the false positive rate."""
    rows = list(detect_spans(read_records(file)))
    frozen = sum(span["end"] - span["start"] for _, spans in rows for span in spans if span["frozen"])
    return Proportion(frozen, sum(len(row["text"]) for row, _ in rows))


def measure_recall(files: Iterable[str], label: str) -> tuple[Proportion, Proportion]:
    """Return the fractions of spans with `label` that are entirely frozen, and entirely protected."""
    rows = list(detect_spans([row for file in files for row in read_records(file) if row.get("spans")]))
    gold = [(row["text"], span, spans) for row, spans in rows for span in row["spans"] if span["label"] == label]
    return (
        Proportion.from_outcomes(
            is_covered(text, span, [detected for detected in spans if detected["frozen"]]) for text, span, spans in gold
        ),
        Proportion.from_outcomes(is_covered(text, span, spans) for text, span, spans in gold),
    )


def measure_typo_survival() -> Proportion:
    """Return the fraction of labelled URLs, e-mail addresses and delimited code unchanged by `Typos(cer=0.2)`."""
    from corpusgen import Pipeline
    from corpusgen.transforms import Typos

    rows = [row for file in MARKUP for row in read_records(file)]
    rows += [
        row | {"spans": [span for span in row["spans"] if span["label"] == "URL"]} for row in read_records(TEXTBOOK)
    ]
    noisy = Pipeline([Typos(cer=0.2)], seed=0).batch([row["text"] for row in rows])["input"].to_pylist()
    outcomes = []
    for row, text in zip(rows, noisy, strict=True):
        for span_text, count in Counter(row["text"][span["start"] : span["end"]] for span in row["spans"]).items():
            outcomes += [text.count(span_text) > index for index in range(count)]
    return Proportion.from_outcomes(outcomes)


def main(development: bool) -> None:
    entities = "spans/ronec_v1_rest.jsonl.gz" if development else "spans/ronec_v2_validtest.jsonl.gz"
    prose = "clean/ud_rrt_train.jsonl.gz" if development else "clean/ud_rrt_devtest.jsonl"
    for label, proportions in (
        (("names covered", "detected names outside any entity"), measure_names(entities)),
        (("characters of prose frozen",), [measure_frozen_characters(prose)]),
        (("textbook CODE frozen", "textbook CODE protected"), measure_recall([TEXTBOOK], "CODE")),
        (("ELTeC FOREIGN frozen", "ELTeC FOREIGN protected"), measure_recall(NOVELS, "FOREIGN")),
        (("URLs and delimited code intact at cer 0.2",), [measure_typo_survival()]),
    ):
        for name, proportion in zip(label, proportions, strict=True):
            print(f"{name:<44}{proportion}")


if __name__ == "__main__":
    main("--development" in sys.argv[1:])
