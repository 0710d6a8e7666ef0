import unicodedata

import pytest
import regex
from hypothesis import given, settings
from hypothesis import strategies as st

from corpusgen.arrays.texts import Texts
from corpusgen.canonical.canonicalization import canonicalize_texts
from corpusgen.protect.merging import create_ranges, create_spans
from corpusgen.protect.protection import Protection

DEFAULT = Protection()


def canonicalize_row(row, protection=DEFAULT, source_spans=None):
    texts, spans = canonicalize_texts(Texts.from_strings([row]), protection, source_spans)
    return texts[0], [texts.get_substring(*bounds) for bounds in zip(spans.start, spans.end, strict=True)]


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        ("Ştiu ţara", "Știu țara"),
        ("s\u0327i t\u0326ara\u0306", "și țară"),
        ("ş\u0326i ș\u0327\u0327i", "și și"),
        ("\ufeffcu\u00advânt\u200b și\u2060 \u200ealt\u200dul\ufe0f", "cuvânt și altul"),
        ("s\u00ad\u0327i a\u200b\u0306", "și ă"),
    ],
)
def test_canonicalize_unifies_encodings(row, expected):
    assert canonicalize_row(row) == (expected, [])


@pytest.mark.parametrize(
    "row",
    [
        "👨\u200d👩\u200d👧 ❤\ufe0f 3\ufe0f\u20e3 👩🏽\u200d⚕\ufe0f 🏳\ufe0f\u200d🌈",
        "🏴\U000e0067\U000e0062\U000e0073\U000e0063\U000e0074\U000e007f",
        "می\u200cخواهم\u200f क्\u200dष",
        "a\u00a0b\tc\r\nd\u2028e\x85f\u2009g",
        "garçon, München, ḑi",
    ],
)
def test_canonicalize_retains_functional_characters(row):
    texts = Texts.from_strings([row])
    assert canonicalize_texts(texts, Protection(frozen=(), marks_only=()))[0] is texts


def test_frozen_spans_only_normalized():
    assert canonicalize_row("şi `ş\u200bs\u0327` www.a.ro/ş") == (
        "și `ş\u200bş` www.a.ro/ş",
        ["`ş\u200bş`", "www.a.ro/ş"],
    )


def test_marks_only_spans_canonicalized():
    assert canonicalize_row("www.a.ro/ş", Protection(marks_only=["url"])) == ("www.a.ro/ș", ["www.a.ro/ș"])


@pytest.mark.parametrize("row", ["\ufeffwww.stiri.ro/ş\u200b", "www.sti\u00adri.ro/ş", "ww\u200bw.stiri.r\u00ado/ş"])
def test_url_detected_across_invisible_character(row):
    assert canonicalize_row(row) == ("www.stiri.ro/ş", ["www.stiri.ro/ş"])


def test_source_spans_shift_with_deletions():
    rows = ["a\u0306\u00ad s\u0327ir ş", "t\u0327 ţara\u0306"]
    texts, spans = canonicalize_texts(
        Texts.from_strings(rows), DEFAULT, create_spans(create_ranges([(4, 8), (13, 17)]), "quote", True)
    )
    assert texts.to_list() == ["ă şir ș", "ț ţară"]
    assert spans.to_arrow(texts).to_pylist() == [
        [{"start": 2, "end": 5, "kind": "quote", "frozen": True}],
        [{"start": 2, "end": 6, "kind": "quote", "frozen": True}],
    ]


def test_source_span_dropped_when_emptied():
    assert canonicalize_row("a\u00adb", source_spans=create_spans(create_ranges([(1, 2)]), "name", False)) == ("ab", [])


def test_patterns_match_canonical_letters():
    assert canonicalize_row("şir", Protection(patterns=["șir"])) == ("șir", ["șir"])


def test_canonicalize_preserves_whitespace(cases):
    rows = [case["text"] for case in cases("awkward.jsonl")]
    for row, result in zip(rows, canonicalize_texts(Texts.from_strings(rows), DEFAULT)[0].to_list(), strict=True):
        assert regex.sub(r"\S+", "x", result) == regex.sub(r"\S+", "x", row)


FRAGMENTS = ["www.a.ro/", "the last ", "a_", "👩", "я", "ש", *"sşţa `.\u0327\u0326\u0306\u00ad\u200d\u200e\ufe0f\u034f"]
ROWS = st.lists(
    st.lists(st.sampled_from(FRAGMENTS) | st.characters(codec="utf-8"), max_size=10).map("".join), max_size=4
)


@settings(max_examples=500)
@given(ROWS)
def test_canonicalize_idempotent_and_row_independent(rows):
    texts, spans = canonicalize_texts(Texts.from_strings(rows), DEFAULT)
    again, same_spans = canonicalize_texts(texts, DEFAULT)
    assert again is texts
    assert same_spans.to_arrow(texts) == spans.to_arrow(texts)
    for row, result, row_spans in zip(rows, texts.to_list(), spans.to_arrow(texts).to_pylist(), strict=True):
        assert result == canonicalize_row(row)[0]
        assert unicodedata.is_normalized("NFC", result)
        for match in regex.finditer("[şţ\u00ad]", result):
            assert any(span["start"] <= match.start() < span["end"] for span in row_spans)
