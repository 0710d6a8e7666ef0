import sys

import polars as pl
import pytest

from corpusgen import Pipeline, score
from corpusgen.builder import baselines
from corpusgen.dataset.loading import open_dataset
from corpusgen.deduplication.contamination import write_training_keys
from corpusgen.executors.local import SerialExecutor
from tests.small_builds import build_small_dataset

pytest.importorskip("onnxruntime")


@pytest.fixture(scope="module")
def small_dataset(tmp_path_factory):
    """A dataset whose test split is large enough to score."""
    directory = tmp_path_factory.mktemp("baselines") / "out"
    build_small_dataset(directory, splits={"train": 0.7, "test": 0.3}, limit=240)
    return directory


def set_reference_training_rows(rows, directory, monkeypatch):
    write_training_keys(directory, [pl.DataFrame(rows)])
    monkeypatch.setattr(baselines, "BUNDLED_MODEL_DIRECTORY", directory)


def test_score_baselines_reference_beats_lexicon(small_dataset):
    scores = baselines.score_baselines(open_dataset(small_dataset), SerialExecutor())[0]["stripped"]
    assert list(scores) == ["echo", "lexicon", "reference+guard"]
    assert scores["reference+guard"]["candidate_accuracy"] > max(0.98, scores["lexicon"]["candidate_accuracy"])


def test_score_baselines_excludes_reference_training_rows(small_dataset, tmp_path, monkeypatch):
    dataset = open_dataset(small_dataset)
    rows = dataset.read("hurried", "test")
    set_reference_training_rows(rows[:5], tmp_path, monkeypatch)
    scores, notes = baselines.score_baselines(dataset, SerialExecutor())
    assert notes == [
        f"The reference baseline was trained on 5 of the {len(rows)} test rows, "
        f"so every baseline was scored on the other {len(rows) - 5}."
    ]
    assert [result["rows"] for result in scores["hurried"].values()] == [len(rows) - 5] * 3
    echo = score(rows["input"][5:], rows["target"][5:], rows["input"][5:])
    assert scores["hurried"]["echo"]["candidate_accuracy"] == echo.candidate_accuracy


def test_score_baselines_skips_reference_when_all_rows_contaminated(small_dataset, tmp_path, monkeypatch):
    dataset = open_dataset(small_dataset)
    uppercase_texts = [text.upper() for text in dataset.read("hurried", "test")["clean"].to_pylist()]
    set_reference_training_rows(Pipeline().batch(uppercase_texts), tmp_path, monkeypatch)
    scores, notes = baselines.score_baselines(dataset, SerialExecutor())
    assert list(scores["stripped"]) == ["echo", "lexicon"]
    assert "were in its training text, and a score needs 30 others" in notes[0]


def test_score_baselines_samples_large_split(small_dataset, monkeypatch):
    monkeypatch.setattr(baselines, "MAX_ROWS", 7)
    scores, notes = baselines.score_baselines(open_dataset(small_dataset), SerialExecutor())
    assert {result["rows"] for config in scores.values() for result in config.values()} == {7}
    assert "the 7 with the lowest ids" in notes[0]


def test_score_baselines_skips_reference_without_onnxruntime(small_dataset, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    scores, notes = baselines.score_baselines(open_dataset(small_dataset), SerialExecutor())
    assert list(scores["stripped"]) == ["echo", "lexicon"]
    assert "needs Python 3.14" in notes[0]
