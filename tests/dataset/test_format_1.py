"""Backward compatibility with format version 1. `fixtures/format-1` is never rebuilt."""

from pathlib import Path

import datasets

import corpusgen
from corpusgen.dataset.loading import open_dataset
from corpusgen.dataset.verification import find_violations

DATASET_DIRECTORY = Path(__file__).parents[2] / "fixtures" / "format-1"


def test_format_1_opens_and_passes_verify():
    dataset = open_dataset(DATASET_DIRECTORY)
    assert dataset.digest == "852bf0b7c7542995a245079602553c267a183201fba05184205b1a6ad8de5fc0"
    assert (dataset.configs, dataset.manifest.split_sizes) == (["stripped", "hurried"], "3 train, 16 test")
    assert find_violations(dataset) == []


def test_format_1_manifest_round_trips():
    assert (
        open_dataset(DATASET_DIRECTORY).manifest.to_bytes()
        == (DATASET_DIRECTORY / "manifest.json").read_text(encoding="utf-8").encode()
    )


def test_format_1_rows_load_and_match_stored_scores(hub):
    rows = corpusgen.load(DATASET_DIRECTORY, "hurried", split="test")
    assert rows.to_list() == datasets.load_dataset(str(DATASET_DIRECTORY), "hurried", split="test").to_list()
    assert rows[1]["input"].startswith("Descarcati arhiva de la https://exemplu.ro/")
    assert rows[1]["protected"] == [{"start": 24, "end": 71, "kind": "url", "frozen": True}]
    echo = corpusgen.score(rows["input"], rows["target"], rows["input"], rows["protected"])
    assert (
        echo.candidate_accuracy
        == open_dataset(DATASET_DIRECTORY).manifest.configs["hurried"].baselines["echo"]["candidate_accuracy"]
    )


def test_format_1_content_digest_is_computed_from_rows():
    dataset = open_dataset(DATASET_DIRECTORY)
    assert (
        dataset.get_content_digest("hurried", "test")
        == "b8d22712ad3d43a08056227293bbebf19aeb7a4b9f66881c483f773ef757c0f9"
    )
    assert dataset.get_benchmark_label("hurried", "test") is None
