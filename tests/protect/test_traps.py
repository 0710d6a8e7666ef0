from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from corpusgen import Pipeline
from corpusgen.arrays.hashing import compute_keys
from corpusgen.arrays.randomness import RowRandom
from corpusgen.arrays.texts import Texts
from corpusgen.canonical.canonicalization import canonicalize_texts
from corpusgen.protect.protection import KINDS, Protection
from corpusgen.protect.traps import insert_traps
from corpusgen.romanian.letters import UNMARKED
from corpusgen.romanian.lexicon import load_lexicon
from corpusgen.transforms import Strip

DEFAULT = Protection()
PLAIN_ROWS = [f"Au venit {index} de oameni la târg, dar nu au cumpărat nimic." for index in range(3000)]


def list_row_spans(texts, spans):
    rows = zip(texts.to_list(), spans.to_arrow(texts).to_pylist(), strict=True)
    return [
        (row, [(span["kind"], row[span["start"] : span["end"]], span["frozen"]) for span in spans])
        for row, spans in rows
    ]


def run_trap_insertion(rows, fraction=1.0, protection=DEFAULT, seed="1"):
    """Return the rows and their spans, before and after trap insertion."""
    texts, spans = canonicalize_texts(Texts.from_strings(rows), protection)
    spans, keys = protection.add_names(texts, spans), compute_keys(texts)
    return list_row_spans(texts, spans), list_row_spans(
        *insert_traps(texts, spans, RowRandom(keys, keys, seed), fraction, protection)
    )


@pytest.fixture(scope="module")
def trapped_rows():
    return run_trap_insertion(PLAIN_ROWS)[1]


def assert_one_trap_inserted(before, after):
    for (old, old_spans), (new, new_spans) in zip(before, after, strict=True):
        added = len(new) - len(old)
        assert added > 0
        assert any(new[:position] + new[position + added :] == old for position in range(len(old) + 1))
        assert len(new_spans) == len(old_spans) + 1
        assert not Counter(old_spans) - Counter(new_spans)


def test_trap_preserves_sentence_and_spans(sentences, cases):
    assert_one_trap_inserted(*run_trap_insertion(sentences + [case["text"] for case in cases("awkward.jsonl")]))


@given(st.lists(st.lists(st.sampled_from(["Ana", " are", " mere", "`", ", dar ", "www.a.ro", "{}", "."])).map("".join)))
def test_trap_never_splits_span(rows):
    assert_one_trap_inserted(*run_trap_insertion(rows))


@pytest.mark.parametrize("row", ["{}", "Rândul {} este o propoziție întreagă.", "`cod {}`"])
def test_trap_rate_independent_of_row_shape(row):
    before, after = run_trap_insertion([row.format(index) for index in range(10_000)], fraction=0.2)
    assert sum(old != new for old, new in zip(before, after, strict=True)) == pytest.approx(2000, abs=120)


def test_trap_rate_zero(sentences):
    before, after = run_trap_insertion(sentences, fraction=0)
    assert before == after


def test_trap_determined_by_row_and_seed(trapped_rows):
    assert run_trap_insertion(PLAIN_ROWS[40:20:-1])[1] == trapped_rows[40:20:-1]
    assert run_trap_insertion(PLAIN_ROWS[:20], seed="2")[1] != trapped_rows[:20]


def test_trap_values_rarely_repeat(trapped_rows):
    for kind in KINDS:
        values = [text for _, [(span_kind, text, _)] in trapped_rows if span_kind == kind]
        assert len(set(values)) > 0.9 * len(values) > 100


def test_trapped_rows_are_canonical(trapped_rows):
    texts = Texts.from_strings([row for row, _ in trapped_rows])
    assert canonicalize_texts(texts, Protection(frozen=(), marks_only=()))[0] is texts


def test_trap_kinds_follow_protection():
    _, after = run_trap_insertion(PLAIN_ROWS[:50], protection=Protection(frozen=["name"], marks_only=["url"]))
    assert {(kind, frozen) for _, [(kind, _, frozen)] in after} == {("name", True), ("url", False)}
    _, after = run_trap_insertion(PLAIN_ROWS[:200], protection=Protection(frozen=(), marks_only=()))
    assert {kind for _, [(kind, _, _)] in after} == set(KINDS)


def test_technical_traps_detected_after_strip(trapped_rows):
    rows = Pipeline([Strip()]).batch([row for row, _ in trapped_rows])["input"]
    texts = Texts.from_arrow(rows)
    for (_, [trap]), (_, detected) in zip(trapped_rows, list_row_spans(texts, DEFAULT.find_spans(texts)), strict=True):
        if trap[0] not in ("name", "foreign"):
            assert detected == [trap]


def test_most_traps_contain_stripped_word(trapped_rows):
    lexicon = load_lexicon()
    marked = [
        word
        for word, count in zip(lexicon.words, lexicon.lowercase_counts, strict=True)
        if count >= 5 and not word.isascii()
    ]
    words = Texts.from_strings(marked)
    stripped_words = set(Texts(UNMARKED[words.codes], words.offsets).to_list())
    values = [text for _, [(_, text, _)] in trapped_rows]
    split = ("".join(letter if letter.isalpha() else " " for letter in text.lower()).split() for text in values)
    assert sum(not stripped_words.isdisjoint(parts) for parts in split) > 0.75 * len(values)
