import pickle

import numpy as np
import pytest
import regex
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from benchmarks.quality import spans as quality
from corpusgen.arrays.texts import Texts
from corpusgen.errors import UserError
from corpusgen.protect import custom
from corpusgen.protect.merging import create_ranges, create_spans, merge_spans
from corpusgen.protect.protection import Protection


def test_find_spans_case_file(cases, span_detector):
    for case in cases("spans.jsonl"):
        assert span_detector(case["text"]) == [(span["kind"], span["text"]) for span in case["spans"]]


def test_protection_any_kind_in_either_list():
    texts, protection = Texts.from_strings(["vezi www.a.ro la Iași"]), Protection(frozen=["name"], marks_only=["url"])
    spans = protection.add_names(texts, protection.find_spans(texts)).to_arrow(texts).to_pylist()[0]
    assert [(span["kind"], span["frozen"]) for span in spans] == [("url", False), ("name", True)]


def test_protection_explicit_kind_overrides_default():
    assert Protection(frozen=["url", "name"]).marks_only == ()
    assert Protection(marks_only=["foreign"]).frozen == ("url", "email", "path", "code")


def test_find_spans_no_kinds(span_detector):
    assert span_detector("Ana `cod` www.a.ro this is the end", frozen=(), marks_only=()) == []


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"frozen": ["urls"]}, 'did you mean "url"'),
        ({"frozen": ["url"], "marks_only": ["url"]}, "both frozen and marks_only"),
        ({"patterns": ["(a"]}, "not a regular expression"),
        ({"terms": [" "]}, "cannot be empty"),
        ({"terms": ["a" * 201]}, "at most 200"),
        ({"terms": "Dacia"}, "valid tuple"),
        ({"term": []}, "Extra inputs"),
    ],
)
def test_protection_invalid_settings(settings, message):
    with pytest.raises(ValidationError, match=message):
        Protection(**settings)


def test_protection_pickle_and_json_round_trip():
    protection = Protection(frozen=["name"], terms=["Dacia"], patterns=["a+"])
    assert pickle.loads(pickle.dumps(protection)) == Protection(**protection.model_dump(mode="json")) == protection


def test_terms_match_normalized_whole_words(span_detector):
    terms = ["tara", "C++", "ţara  mea ", "s\u0326ir"]
    assert span_detector("tara, taraba, Tara, tara2, tara-i, C++17, țara\nmea, şir", terms=terms, marks_only=()) == [
        ("term", text) for text in ("tara", "tara", "C++", "țara\nmea", "şir")
    ]
    assert span_detector("a :-) b", terms=[":-)"]) == [("term", ":-)")]


def test_terms_overlapping(span_detector):
    terms = [f"cuvânt{index} nou" for index in range(5000)] + ["nou venit"]
    assert span_detector("un cuvânt4321 nou venit aici", terms=terms) == [("term", "cuvânt4321 nou venit")]


def test_patterns_match_per_row():
    texts = Texts.from_strings(["ab", "ab", ""])
    spans = Protection(patterns=["^a", "ba", "x*"]).find_spans(texts)
    assert (spans.start.tolist(), spans.end.tolist(), spans.frozen.all()) == ([0, 2], [1, 3], True)


def test_pattern_timeout_error(monkeypatch):
    monkeypatch.setattr(custom, "PATTERN_TIMEOUT_SECONDS", 0.05)
    with pytest.raises(UserError, match=r"\(a\|aa\).* timed out"):
        Protection(patterns=[r"(a|aa)+\1$"]).find_spans(Texts.from_strings(["a" * 80 + "b"]))


def test_spans_extend_to_grapheme_clusters(span_detector):
    assert span_detector("q\u0301x 👨\u200d👩 y", patterns=["q", "👩"]) == [
        ("pattern", "q\u0301"),
        ("pattern", "👨\u200d👩"),
    ]


RANGES = st.lists(st.tuples(st.integers(0, 20), st.integers(0, 20)).map(sorted), max_size=5)


@given(RANGES, RANGES)
def test_merge_spans_frozen_precedence(frozen, unfrozen):
    spans = merge_spans(
        Texts.from_strings(["a" * 20]),
        [create_spans(create_ranges(unfrozen), "unfrozen", False), create_spans(create_ranges(frozen), "frozen", True)],
    )
    expected = {position: ("unfrozen", False) for bounds in unfrozen for position in range(*bounds)}
    expected |= {position: ("frozen", True) for bounds in frozen for position in range(*bounds)}
    merged = zip(spans.start, spans.end, spans.kind, spans.frozen, strict=True)
    assert [
        (position, (spans.kinds[kind], is_frozen)) for *bounds, kind, is_frozen in merged for position in range(*bounds)
    ] == sorted(expected.items())
    assert np.all(spans.start < spans.end)


FRAGMENTS = [
    "Ana",
    "B",
    "www.a.ro",
    "the",
    "last",
    "time",
    "я",
    "a_b",
    "f(",
    "\u0301",
    "\u200d",
    "👩",
    "\r\n",
    *' `$).-"\0',
]
ROWS = st.lists(
    st.lists(st.sampled_from(FRAGMENTS) | st.characters(codec="utf-8"), max_size=12).map("".join), max_size=5
)


@given(ROWS)
def test_spans_cluster_aligned_and_row_independent(rows):
    def find_row_spans(texts):
        return Protection().add_names(texts, Protection().find_spans(texts)).to_arrow(texts).to_pylist()

    texts = Texts.from_strings(rows).normalize_nfc()
    for row, spans in zip(texts.to_list(), find_row_spans(texts), strict=True):
        assert [spans] == find_row_spans(Texts.from_strings([row]))
        edges = [span[edge] for span in spans for edge in ("start", "end")]
        assert edges == sorted(edges)
        assert set(edges) <= {0, *(cluster.end() for cluster in regex.finditer(r"\X", row))}


@pytest.mark.usefixtures("real_data")
class TestRealText:
    def test_names_recall_and_precision(self):
        covered, outside = quality.measure_names("spans/ronec_v2_validtest.jsonl.gz")
        assert float(covered) >= 0.93
        assert float(outside) < 0.12

    def test_frozen_fraction_of_prose(self):
        assert float(quality.measure_frozen_characters("clean/ud_rrt_devtest.jsonl")) < 0.005

    def test_urls_and_code_unchanged_by_typos(self):
        assert float(quality.measure_typo_survival()) >= 0.995


def test_manual_example_runs(pytestconfig):
    page = (pytestconfig.rootpath / "docs" / "spans.md").read_text(encoding="utf-8")
    [example] = regex.findall(r"```python\n(.*?)```", page, regex.DOTALL)
    exec(example, {})
