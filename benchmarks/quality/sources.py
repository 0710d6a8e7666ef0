"""Accuracy of the quality filter and the sentence splitter on real text.

The thresholds and rules were tuned on other files: the training part of RRT (with a lexicon counted
without the sentences in question), RONEC v1, the technical texts and `mixed/`.
"""

import random
import re
from collections.abc import Iterator
from itertools import accumulate, groupby
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.data import DATA_DIRECTORY, read_records, read_texts
from corpusgen.arrays.texts import Texts
from corpusgen.canonical.canonicalization import canonicalize_texts
from corpusgen.corpus.audit import audit_corpus
from corpusgen.corpus.config import CorpusConfig
from corpusgen.executors.local import SerialExecutor
from corpusgen.filters.quality import DocumentGroups, QualityFilterConfig, assign_drop_reasons, compute_features
from corpusgen.protect.protection import Protection
from corpusgen.romanian.letters import UNMARKED
from corpusgen.segmentation.sentences import segment_texts
from corpusgen.text.spans import Spans

RRT = "clean/ud_rrt_devtest.jsonl"
NTREX = "pinned/MicrosoftTranslator/NTREX/8561f6a622db9edad1217683e5c83daefd8bb2bf/NTREX-128/newstest2019-ref.ron.txt"
WORD = re.compile(r"[^\W\d_]+")


def strip_marks(text: str) -> str:
    return text.translate({ord(letter): int(UNMARKED[ord(letter)]) for letter in "ăâîșțşţĂÂÎȘȚŞŢ"})


def measure_pass_rates(name: str) -> tuple[float, float]:
    """Return the fractions of a file's rows and characters that pass the quality filter."""
    with TemporaryDirectory() as directory:
        audit = audit_corpus(CorpusConfig(sources=[DATA_DIRECTORY / name]), Path(directory), SerialExecutor())
    return audit.passed_rows / audit.rows, audit.passed_characters / audit.characters


def strip_half_of_words(row: str, rng: random.Random) -> str:
    marked = [word for word in WORD.finditer(row) if word[0] != strip_marks(word[0])]
    for word in rng.sample(marked, (len(marked) + rng.randrange(2)) // 2):
        row = row[: word.start()] + strip_marks(word[0]) + row[word.end() :]
    return row


def measure_row_drop_rate(rows: list[str]) -> float:
    canonical, spans = canonicalize_texts(Texts.from_strings(rows), Protection())
    groups = DocumentGroups(np.arange(len(rows)), np.arange(len(rows)), np.ones(len(rows), dtype=np.bool_))
    return float((assign_drop_reasons(compute_features(canonical, spans), groups, QualityFilterConfig()) != 0).mean())


def measure_half_stripped_recall() -> float:
    rng = random.Random(0)
    return measure_row_drop_rate(
        [stripped for row in read_texts(RRT) if (stripped := strip_half_of_words(row, rng)) != row]
    )


def measure_boundary_f1() -> float:
    """Return the F1 of sentence boundaries in RRT documents, whose sentences are joined with spaces."""

    def find_boundaries(sentences: list[str]) -> set[int]:
        return set(accumulate(len("".join(sentence.split())) for sentence in sentences[:-1]))

    def canonicalize_rows(rows: list[str]) -> tuple[Texts, Spans]:
        return canonicalize_texts(Texts.from_strings(rows), Protection())

    true_count = predicted_count = gold_count = 0
    for _, document in groupby(read_records(RRT), lambda record: record["doc_id"]):
        gold = canonicalize_rows([record["text"] for record in document])[0].to_list()
        predicted = find_boundaries(segment_texts(*canonicalize_rows([" ".join(gold)]), "sentence")[0].to_list())
        true_count += len(predicted & find_boundaries(gold))
        predicted_count += len(predicted)
        gold_count += len(gold) - 1
    return 2 * true_count / (predicted_count + gold_count)


def format_results() -> Iterator[str]:
    for name in (RRT, NTREX, "clean/ud_simonero_devtest.jsonl"):
        yield f"{name}: {measure_pass_rates(name)[0]:.2%} of rows kept"
    for name in ("historical/eltec_undermarked.jsonl.gz", "historical/eltec_i_spelling.jsonl.gz"):
        yield f"{name}: {1 - measure_pass_rates(name)[1]:.2%} of characters dropped"
    yield f"RRT sentences with half their marked words stripped: {measure_half_stripped_recall():.2%} dropped"
    yield f"RRT sentence boundaries: F1 {measure_boundary_f1():.2%}"


if __name__ == "__main__":
    print(*format_results(), sep="\n")
