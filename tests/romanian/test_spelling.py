import csv

import pytest

from corpusgen import Pipeline
from corpusgen.resources import CORPUS_DIRECTORY
from corpusgen.transforms import OldOrthography

with (CORPUS_DIRECTORY.parent / "cases" / "orthography.tsv").open(encoding="utf-8") as file:
    CASES = list(csv.DictReader(file, delimiter="\t"))


@pytest.mark.parametrize("norm", [1953, 1965])
@pytest.mark.parametrize("convert_case", [str, str.upper])
def test_old_orthography_matches_reference_cases(norm, convert_case):
    table = Pipeline([OldOrthography(norm=norm)]).batch([convert_case(case["1993"]) for case in CASES])
    assert (
        table["input"].to_pylist() == table["target"].to_pylist() == [convert_case(case[str(norm)]) for case in CASES]
    )
