"""The cases of `fixtures/cases/sources.jsonl`: real-world file variants, and the allowed rows of each."""

import json
from pathlib import Path

import pytest

from corpusgen.errors import UserError

CASES = [*map(json.loads, (Path(__file__).parents[2] / "fixtures/cases/sources.jsonl").read_bytes().splitlines())]


@pytest.mark.parametrize("case", CASES, ids=[case["kind"] for case in CASES])
def test_source_case_gives_allowed_rows(corpus_factory, file_factory, case):
    try:
        actual = corpus_factory(file_factory(case["file_name"], case["input"])).texts
    except UserError as error:
        actual = [] if "all were dropped" in str(error) else "error"
    assert actual in case["allowed_rows"]
