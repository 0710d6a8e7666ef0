import unicodedata

import mmh3
import numpy as np
import polars as pl
import pyarrow as pa
import pytest
import regex
from hypothesis import given
from hypothesis import strategies as st

from corpusgen.arrays.arrow_input import coerce_string_column, split_into_chunks
from corpusgen.arrays.hashing import compute_row_ids
from corpusgen.arrays.offsets import compute_offsets, find_segment_indices
from corpusgen.arrays.texts import Texts
from corpusgen.arrays.unicode import FOLDED, LOWER, UPPER
from corpusgen.arrays.words import WordIndex, compute_word_keys, find_enclosing_words, find_word_spans
from corpusgen.errors import UserError
from corpusgen.romanian.letters import BASE

rows = st.lists(st.text() | st.text("aăs\u0326\u0306\u0327 -țİ"), max_size=6)


@given(rows)
def test_texts_round_trip(strings):
    assert Texts.from_strings(strings).to_arrow().to_pylist() == strings
    assert Texts.from_arrow(pa.array(["x", *strings], pa.string())[1:]).to_list() == strings


def test_from_strings_rejects_single_string():
    with pytest.raises(UserError, match="not one string"):
        Texts.from_strings("și")


def test_getitem_follows_sequence_indexing():
    texts = Texts.from_strings(["unu", "doi"])
    assert (texts[-1], texts[-2], list(texts)) == ("doi", "unu", ["unu", "doi"])
    with pytest.raises(IndexError):
        texts[-3]


@given(rows)
def test_normalize_nfc_matches_unicodedata(strings):
    assert Texts.from_strings(strings).normalize_nfc().to_list() == [
        unicodedata.normalize("NFC", text) for text in strings
    ]


@given(st.lists(st.text(max_size=70), max_size=6))
def test_row_ids_match_mmh3(strings):
    assert compute_row_ids(Texts.from_arrow(strings)).to_arrow().to_pylist() == [
        compute_row_ids(Texts.from_strings([text]))[0] for text in strings
    ]
    assert compute_row_ids(Texts.from_strings(strings)).to_list() == [
        mmh3.hash_bytes(text.encode()).hex() for text in strings
    ]


@given(st.lists(st.text("aăȘ\u0301 -1汉😀"), max_size=6))
def test_word_spans_match_regex(strings):
    texts = Texts.from_strings(strings)
    start, end = find_word_spans(texts)
    expected = [word for text in strings for word in regex.findall(r"[\p{L}\p{M}]+", text)]
    assert [texts.get_substring(*bounds) for bounds in zip(start, end, strict=True)] == expected
    assert [result.tolist() for result in find_enclosing_words(texts, end - 1)] == [start.tolist(), end.tolist()]


def test_word_index_folds_case_and_marks():
    texts = Texts.from_strings(["ȚARA fetei și"])
    keys = compute_word_keys(texts.codes, *find_word_spans(texts), FOLDED)
    assert WordIndex.from_words(["si", "țară", "tara"], FOLDED).find_indices(keys).tolist() == [1, -1, 0]


@given(st.lists(st.integers(0, 3), min_size=1).filter(any), st.randoms())
def test_segment_indices_unsorted_positions(lengths, random):
    offsets = compute_offsets(np.array(lengths))
    positions = np.array(random.sample(range(offsets[-1]), int(offsets[-1])))
    assert (
        find_segment_indices(offsets, positions).tolist() == (np.searchsorted(offsets, positions, "right") - 1).tolist()
    )


@given(rows, st.integers(1, 20))
def test_chunks_partition_rows(strings, size):
    assert [
        text for chunk in split_into_chunks(coerce_string_column(strings), size) for text in strings[chunk]
    ] == strings


@pytest.mark.parametrize(
    "column",
    [
        ("și", ""),
        pl.Series(["și", ""]),
        pl.Series(["și", ""], dtype=pl.Categorical),
        pa.chunked_array([["și"], [], [""]], pa.large_string()),
        np.array(["și", ""]),
    ],
)
def test_from_arrow_accepts_column_types(column):
    assert Texts.from_arrow(column).to_list() == ["și", ""]


@pytest.mark.parametrize(
    ("column", "cause"),
    [("și", "not one string"), (["a", None], "row 1 is null"), ([1], "expected strings"), (["\ud800"], "surrogate")],
)
def test_from_arrow_rejects_non_text(column, cause):
    with pytest.raises(UserError, match=cause):
        Texts.from_arrow(column)


def test_base_table_covers_all_candidates():
    def get_base_code(code):
        unmarked = regex.sub(r"\p{M}", "", unicodedata.normalize("NFD", chr(code))).lower()
        return ord(unmarked) if unmarked in ("a", "i", "s", "t") else 0

    assert BASE[:0x3000].tolist() == [get_base_code(code) for code in range(0x3000)]


def test_case_tables_skip_irreversible_letters():
    codes = Texts.from_strings(["ßİıſǅ"]).codes
    assert UPPER[codes].tolist() == LOWER[codes].tolist() == codes.tolist()
