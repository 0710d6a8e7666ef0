"""Measure a reference model on text that it was not trained or tuned on.

python -m benchmarks.quality.reference [SPEC ...]

The first model is the one described; further ones get a column in the table of noisy configs.
"""

import re
import sys
import tempfile
from collections import Counter
from pathlib import Path

import polars as pl
import pyarrow as pa

from benchmarks.data import DATA_DIRECTORY, read_records
from corpusgen import build, compare, load_restorer, score
from corpusgen.arrays.texts import Texts
from corpusgen.builder.recipe import load_recipe
from corpusgen.dataset.loading import open_dataset
from corpusgen.labels.classes import IS_CANDIDATE
from corpusgen.models.reference.restorer import BUNDLED_MODEL_DIRECTORY, COUNTS_FILE
from corpusgen.models.restorer import Restorer
from corpusgen.models.tagging.decoding import compute_probabilities
from corpusgen.scoring import Score

PEER_FILES = {"RRT": "peers/claudiu_ud_rrt_devtest.jsonl.gz", "NTREX": "peers/claudiu_ntrex.jsonl.gz"}
RRT_FILE = "clean/ud_rrt_devtest.jsonl"
FUNCTION_WORD_PAIRS = ({"ca", "că"}, {"sa", "să"}, {"sau", "său"}, {"va", "vă"})


def predict_column(restorer: Restorer, rows: pa.Table) -> list[str]:
    """Return the restorer's output for the `input` column."""
    return restorer.restore(Texts.from_arrow(rows["input"])).to_list()


def score_restorer(restorer: Restorer, rows: pa.Table) -> Score:
    """Score the restorer on the `input` and `target` columns."""
    return score(rows["input"], rows["target"], predict_column(restorer, rows), doc_ids=rows["doc_id"])


def read_test_rows(name: str) -> pa.Table:
    """Return the stripped rows of a test text, with the peer's `prediction` and each row's `doc_id`."""
    if name == "RRT":
        doc_ids = [record["doc_id"] for record in read_records(RRT_FILE)]
    else:
        doc_ids = next(DATA_DIRECTORY.glob("pinned/**/DOCUMENT_IDS.tsv")).read_text(encoding="utf-8").splitlines()
    return pa.Table.from_pylist(read_records(PEER_FILES[name])).append_column("doc_id", pa.array(doc_ids))


def classify_error(expected: str, predicted: str, is_first_word: bool, training_words: set[str]) -> str:
    """Return the category of a wrong word."""
    if {expected.lower(), predicted.lower()} in FUNCTION_WORD_PAIRS:
        return "ca/că, sa/să, sau/său, va/vă"
    if expected.istitle() and not is_first_word:
        return "a name"
    if expected[:-1] == predicted[:-1] and expected[-1] in "aăAĂ":
        return "a final a/ă"
    return "another known word" if expected.lower() in training_words else "a word not in the training text"


def count_errors_by_category(restorer: Restorer, rows: pa.Table) -> Counter[str]:
    """Count the restorer's wrong words by category."""
    training_words = set(pl.read_parquet(BUNDLED_MODEL_DIRECTORY / COUNTS_FILE)["word"])
    return Counter(
        classify_error(word[0], predicted, word.start() < 3, training_words)
        for target, prediction in zip(rows["target"].to_pylist(), predict_column(restorer, rows), strict=True)
        for word in re.finditer(r"[^\W\d_]+", target)
        if (predicted := prediction[word.start() : word.end()]) != word[0]
    )


def print_stripped_scores(spec: str) -> None:
    """Print accuracy on the stripped test texts for the model and the peer, and the errors by category."""
    restorer = load_restorer(spec)
    for name in PEER_FILES:
        rows = read_test_rows(name)
        results = {system: score_restorer(load_restorer(system), rows) for system in ("echo", "lexicon", spec)}
        results["peer"] = score(rows["input"], rows["target"], rows["prediction"], doc_ids=rows["doc_id"])
        print(f"\n| {name}, stripped | A_P | 95% interval | Word accuracy | Errors |\n|---|--:|--:|--:|--:|")
        for system, result in results.items():
            figures = f"{result.candidate_accuracy:.3%} | {result.intervals['candidate_accuracy']}"
            print(f"| {system} | {figures} | {result.word_accuracy:.2%} | {result.counts['candidates_wrong']:,} |")
        print("Against the peer:", compare(results[spec], results["peer"])["candidate_accuracy"])
        print("Wrong words:", count_errors_by_category(restorer, rows).most_common())


def print_config_scores(specs: list[str]) -> None:
    """Print each model's accuracy and error count on every config of `full`, built from RRT."""
    restorers = [load_restorer(spec) for spec in ("lexicon", *specs)]
    print("\n| Config |", " | ".join(restorer.name for restorer in restorers), "|")
    with tempfile.TemporaryDirectory() as directory:
        recipe = load_recipe("full", [str(DATA_DIRECTORY / RRT_FILE)])
        build(recipe.model_copy(update={"splits": {"test": 1.0}}), Path(directory, "full"), baselines=False)
        dataset = open_dataset(Path(directory, "full"))
        for config in dataset.configs:
            results = (score_restorer(restorer, dataset.read(config, "test")) for restorer in restorers)
            cells = (f"{result.candidate_accuracy:.2%} ({result.counts['candidates_wrong']:,})" for result in results)
            print(f"| `{config}` |", " | ".join(cells), "|")


def print_calibration(spec: str) -> None:
    """Print how often decisions with a confidence of at least 0.99 are correct, for each genre of `standard`."""
    # The decisions are those of the model as delivered, whose guard overrides it in the spans that it detects.
    restorer = load_restorer(spec, guard=True)
    print("\n| Genre | Decisions with confidence 0.99 or more | Correct among them |\n|---|--:|--:|")
    with tempfile.TemporaryDirectory() as directory:
        build(load_recipe("standard").select_configs(["stripped"]), Path(directory, "standard"), baselines=False)
        table = pl.DataFrame(open_dataset(Path(directory, "standard")).read("stripped", "test"))
    for (genre,), rows in table.group_by("source", maintain_order=True):
        inputs, targets = Texts.from_arrow(rows["input"]), Texts.from_arrow(rows["target"])
        probabilities = compute_probabilities(inputs, restorer.restorer.compute_scores)
        is_correct = (restorer.restore(inputs).codes == targets.codes)[IS_CANDIDATE[inputs.codes]]
        is_confident = probabilities.max(axis=1) >= 0.99
        print(f"| {genre} | {is_confident.mean():.2%} | {is_correct[is_confident].mean():.3%} |")


def main(specs: list[str]) -> None:
    print_stripped_scores(specs[0])
    print_calibration(specs[0])
    print_config_scores(specs)


if __name__ == "__main__":
    main(sys.argv[1:] or ["reference"])
