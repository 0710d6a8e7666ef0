import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from corpusgen.text.invariants import find_row_violations
from corpusgen.text.schema import ROW_SCHEMA


def create_edit(start, end, clean_start, clean_end):
    return {"start": start, "end": end, "clean_start": clean_start, "clean_end": clean_end, "step": "typos"}


def create_span(start, end, frozen=True):
    return {"start": start, "end": end, "kind": "code" if frozen else "name", "frozen": frozen}


def create_row(input_text="fata", target="fața", clean="fața", edits=(), protected=()):
    values = "0" * 32, "doc", "source", input_text, target, clean, list(edits), list(protected)
    return dict(zip(ROW_SCHEMA.names, values, strict=True))


def find_violated_rules(*rows):
    return [
        (violation.row, violation.rule)
        for violation in find_row_violations(pa.Table.from_pylist(list(rows), ROW_SCHEMA))
    ]


@pytest.mark.parametrize(
    "valid_row",
    [
        create_row(),
        create_row("", "", ""),
        create_row("ţarã", "țară", "țară"),
        create_row("FATA", "FAȚA", "fața", [create_edit(0, 4, 0, 4)]),
        create_row("fta", "fța", "fața", [create_edit(1, 1, 1, 2)]),
        create_row("casă", "casa", "casa"),
        create_row("shi", "shi", "și", [create_edit(0, 2, 0, 1)]),
        create_row("a /ş", "ă /ş", "ă /ş", protected=[create_span(2, 4)]),
        create_row("/a", "/a", "x/ay", [create_edit(0, 0, 0, 1), create_edit(2, 2, 3, 4)], [create_span(0, 2)]),
        create_row("TIRGU", "TÎRGU", "Târgu", [create_edit(1, 5, 1, 5)], [create_span(0, 5, frozen=False)]),
        create_row("XANA", "XANA", "yxAna", [create_edit(0, 4, 0, 5)], [create_span(1, 4, frozen=False)]),
    ],
)
def test_violations_none_for_valid_row(valid_row):
    assert find_violated_rules(valid_row) == []


INVALID_ROWS = [
    ("null", create_row(target=None)),
    ("null", create_row() | {"edits": None}),
    ("null", create_row(edits=[None])),
    ("null", create_row(protected=[create_span(0, None)])),
    ("nfc", create_row("a\u0306", "a\u0306", "a\u0306")),
    ("length", create_row("fat")),
    ("marks", create_row("fota")),
    ("marks", create_row("faTa")),
    ("marks", create_row("cafe", "café", "café")),
    ("edits", create_row(clean="față")),
    ("edits", create_row(edits=[create_edit(0, 1, 0, 1)])),
    ("edits", create_row(clean="față", edits=[create_edit(3, 9, 3, 4)])),
    ("edits", create_row(clean="față", edits=[create_edit(-1, 4, 3, 4)])),
    ("edits", create_row(clean="Față", edits=[create_edit(3, 4, 3, 4), create_edit(0, 1, 0, 1)])),
    ("spans", create_row(protected=[create_span(3, 5)])),
    ("spans", create_row(protected=[create_span(1, 1)])),
    ("spans", create_row(protected=[create_span(0, 2), create_span(1, 2)])),
    ("frozen", create_row(protected=[create_span(0, 4)])),
    ("frozen", create_row("/a", "/a", "/ba", [create_edit(1, 1, 1, 2)], [create_span(0, 2)])),
    ("frozen", create_row("/A", "/A", "/a", [create_edit(1, 2, 1, 2)], [create_span(0, 2)])),
    ("marks_only", create_row("Ama", "Ama", "Ana", [create_edit(1, 2, 1, 2)], [create_span(0, 3, frozen=False)])),
    ("marks_only", create_row("Aa", "Aa", "Ana", [create_edit(1, 1, 1, 2)], [create_span(0, 2, frozen=False)])),
    ("marks_only", create_row("xAna", "xAna", "yIna", [create_edit(0, 2, 0, 2)], [create_span(1, 4, frozen=False)])),
    ("cedilla", create_row("si", "şi", "şi")),
]


@pytest.mark.parametrize(("rule", "invalid_row"), INVALID_ROWS)
def test_violations_report_row_and_rule(rule, invalid_row):
    assert find_violated_rules(create_row(), create_row(), invalid_row, create_row()) == [(2, rule)]


def test_violations_row_index_across_chunks():
    assert find_violated_rules(*[create_row()] * 5000, create_row("fat")) == [(5000, "length")]


OFFSETS = st.integers(-1, 4) | st.sampled_from([-(2**31), 2**31 - 1])
WORDS = st.text("ab", max_size=3)


@given(WORDS, WORDS, st.lists(st.tuples(OFFSETS, OFFSETS, OFFSETS, OFFSETS), max_size=2))
def test_edit_rule_matches_reference(target, clean, ranges):
    position = clean_position = 0
    is_valid = True
    for start, end, clean_start, clean_end in ranges:
        is_valid &= position <= start <= end <= len(target) and clean_position <= clean_start <= clean_end <= len(clean)
        is_valid &= (
            target[position:start] == clean[clean_position:clean_start]
            and target[start:end] != clean[clean_start:clean_end]
        )
        position, clean_position = end, clean_end
    is_valid &= target[position:] == clean[clean_position:]
    assert find_violated_rules(create_row(target, target, clean, [create_edit(*edit) for edit in ranges])) == (
        [] if is_valid else [(0, "edits")]
    )
