import gzip
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from corpusgen import Pipeline, UserError
from corpusgen.labels import map_spans_to_clean, map_spans_to_input
from corpusgen.transforms import Observed, OcrChannel, Strip, Substitutes, Typos

steps = st.lists(st.sampled_from([Strip(), Substitutes(), Typos(cer=0.1), OcrChannel(cer=0.1)]), max_size=3)


@given(st.integers(0, 200), steps, st.lists(st.tuples(st.integers(0, 60), st.integers(0, 15)), max_size=20))
def test_span_untouched_by_edits_covers_same_letters(sentences, index, steps, ranges):
    row = Pipeline(steps, seed=index)(sentences[index])
    spans = [(start, start + length) for start, length in ranges if start + length <= len(row.clean)]
    for (start, end), (new_start, new_end) in zip(spans, map_spans_to_input(row, spans), strict=True):
        assert 0 <= new_start <= new_end <= len(row.input)
        if all(edit["clean_end"] < start or end < edit["clean_start"] for edit in row.edits):
            assert row.target[new_start:new_end] == row.clean[start:end]
            assert map_spans_to_clean(row, [(new_start, new_end)]) == [(start, end)]


@pytest.mark.parametrize(
    ("noisy", "expected"),
    [
        ("un omm bun", "omm"),
        ("un xom bun", "xom"),
        ("un m bun", "m"),
        ("un o bun", "o"),
        ("unn om bbun", "om"),
        ("un om, bun", "om"),
        ("un mo bun", "mo"),
    ],
)
def test_span_follows_edits_at_word_boundaries(noisy, expected):
    row = Pipeline([Observed()], protect=None)("un om bun", noisy=noisy)
    [span] = map_spans_to_input(row, [{"start": 3, "end": 5, "label": "PERSON"}])
    assert row.input[span["start"] : span["end"]] == expected
    assert map_spans_to_clean(row, [span]) == [{"start": 3, "end": 5, "label": "PERSON"}]


@pytest.mark.parametrize("options", [{}, {"protect": None}], ids=["protected", "unprotected"])
def test_ronec_entities_round_trip(real_data, options):
    lines = gzip.decompress((real_data / "spans/ronec_v2_validtest.jsonl.gz").read_bytes()).splitlines()
    records = [json.loads(line) for line in lines]
    rows = Pipeline([Typos(cer=0.05)], **options).batch([record["text"] for record in records]).to_pylist()
    results = [
        actual == expected
        for row, record in zip(rows, records, strict=True)
        for actual, expected in zip(
            map_spans_to_clean(row, map_spans_to_input(row, record["spans"])), record["spans"], strict=True
        )
    ]
    print(f"{sum(results)} of {len(results)} entities")
    assert sum(results) >= 0.99 * len(results) > 10_000


@pytest.mark.parametrize("spans", [[(0, 9)], [(3, 1)], [(-1, 2)], [{"begin": 0}], (0, 2), ["ab"], [(0.5, 2)]])
def test_invalid_span_raises_user_error(spans):
    with pytest.raises(UserError, match="span"):
        map_spans_to_input(Pipeline()("casa"), spans)
