"""Backward compatibility with format version 2. `fixtures/format-2` is never rebuilt."""

from pathlib import Path

import corpusgen
from corpusgen.dataset.loading import open_dataset

DATASET_DIRECTORY = Path(__file__).parents[2] / "fixtures" / "format-2"


def test_format_2_opens_and_passes_verify():
    report = corpusgen.verify(DATASET_DIRECTORY, workers=1)
    assert (report.violations, report.digest) == (
        [],
        "71a6d394614e95319bec8a269195812491f74e22edf1515ffaa02775db7e8692",
    )
    assert report.manifest.to_bytes() == (DATASET_DIRECTORY / "manifest.json").read_text(encoding="utf-8").encode()
    assert report.manifest.configs["typos_0.03"].sweep.baseline == "stripped"


def test_format_2_rows_load_and_match_stored_scores(hub):
    rows = corpusgen.load(DATASET_DIRECTORY, "typos_0.03", split="test")
    assert list(rows["split"]) == ["test"] * 33
    echo = corpusgen.score(rows["input"], rows["target"], rows["input"], rows["protected"])
    stored = open_dataset(DATASET_DIRECTORY).manifest.configs["typos_0.03"].baselines["echo"]
    assert echo.candidate_accuracy == stored["candidate_accuracy"]
