from collections import Counter

import pytest

from corpusgen import Pipeline, UserError
from corpusgen.testing import check_transform
from corpusgen.transforms import Replacements, Tally


@pytest.mark.parametrize(
    ("parameters", "text", "expected_input", "expected_target"),
    [
        ({"table": {"rn": "m", "pentru": "pt"}}, "Pentru iarnă, PENTRU noi", "Pt iamă, PT noi", None),
        ({"table": {"pentru": "pt"}, "adapt_case": False}, "Pentru pentru", "Pentru pt", None),
        ({"table": {"ca": "k"}, "whole_words": True}, "ca o casă, vaca", "k o casă, vaca", None),
        ({"table": {"pentru": "pt", "pentru că": "fiindcă"}}, "pentru că e pentru noi", "fiindcă e pt noi", None),
        ({"table": {"a": "b", "b": "a"}}, "ab", "ba", None),
        ({"table": {"foarte ": ""}}, "e foarte bine", "e bine", None),
        ({"table": {"(.)": "*"}}, "a (.) b", "a * b", None),
        ({"table": {"şi": "si"}}, "și țară", "si țară", "și țară"),
        ({"table": {"acum": "în prezent"}}, "vin acum", "vin în prezent", None),
        ({"table": {"rn": "m"}}, "iarna la Cernavodă, pe www.a.ro/rn", "iama la Cernavodă, pe www.a.ro/rn", None),
    ],
)
def test_replacements_input_and_target(parameters, text, expected_input, expected_target):
    row = Pipeline([{"replacements": parameters}], protect={"frozen": ["url"], "marks_only": ["name"]})(text)
    assert (row.input, row.target) == (expected_input, expected_target or expected_input)


def test_replacements_meets_rate_and_weights():
    step, tally = Replacements(table={"pentru": {"pt": 3, "ptr": 1, "x": 0}}, rate=0.4), Tally()
    table = Pipeline([step]).batch([f"pentru {index}" for index in range(8000)], tally=tally)
    counts = Counter(text.split()[0] for text in table["input"].to_pylist())
    assert counts == pytest.approx({"pentru": 4800, "pt": 2400, "ptr": 800}, rel=0.08)
    assert (tally.report()[0]["altered"], tally.report()[0]["units"]) == (counts["pt"] + counts["ptr"], 8000)


def test_replacements_passes_check_transform():
    check_transform(Replacements(table={"rn": "m", "și": ["si", "&"], "este": "e", "e": "ee"}, rate=0.5))


def test_table_file_matches_inline_table(tmp_path):
    (tmp_path / "table.yaml").write_text("rn: m\r\nși: [si, shi]\r\n", encoding="utf-8-sig")
    assert Replacements(table=tmp_path / "table.yaml") == Replacements(table={"rn": "m", "și": ["shi", "si"]})


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({}, "at least 1 item"),
        ({"": "a"}, "non-empty"),
        ({0: "o"}, "put it in quotes"),
        ({"nu": False}, "put it in quotes"),
        ({"a": None}, 'write "" to delete'),
        ({"a": ["a", "b"]}, "with itself"),
        ({"a": {"b": -1}}, "greater than or equal to 0"),
        ("missing.yaml", "no such file"),
        (["rn", "m"], "expected a mapping"),
    ],
)
def test_invalid_table_raises_user_error(table, message):
    with pytest.raises(UserError, match=message):
        Replacements(table=table)
