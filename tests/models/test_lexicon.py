import pickle
import re
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from corpusgen.arrays.texts import Texts
from corpusgen.models.baselines.echo import EchoRestorer
from corpusgen.models.baselines.lexicon import LexiconRestorer, count_forms
from corpusgen.models.tagging import marks

STRIP = str.maketrans("ăâîșț", "aaist")
TRAINING = ["Fata și fata, fața și țara.", "Fata în țară, în țară, când São Paulo doarme."]


def restore_rows(restorer, *texts):
    return restorer.restore(Texts.from_strings(texts)).to_list()


@pytest.fixture(scope="module")
def lexicon():
    return LexiconRestorer.fit(Texts.from_strings([text]) for text in TRAINING)


def test_echo_returns_input():
    assert restore_rows(EchoRestorer(), "tara", "", "ţară") == ["tara", "", "ţară"]


@pytest.mark.parametrize(
    ("text", "restored"),
    [
        ("fata si tara", "fata și țară"),
        ("CAND, In Tara", "CÂND, În Țară"),
        ("fața", "fața"),
        ("faţa ŞI tarã", "fața ȘI țară"),
        ("fâta şcoala", "fâta școala"),
        ("São Sao café", "São Sao café"),
        ("", ""),
    ],
)
def test_lexicon_selects_most_frequent_compatible_form(lexicon, text, restored):
    assert restore_rows(lexicon, text) == [restored]


def test_lexicon_empty():
    assert restore_rows(LexiconRestorer.fit([]), "si ţara") == ["si țara"]


def test_lexicon_pickle_round_trip(lexicon):
    assert restore_rows(pickle.loads(pickle.dumps(lexicon)), "si") == ["și"]


def test_lexicon_matches_counter(sentences):
    counts = Counter(re.findall(r"[a-zăâîșț]+", " ".join(sentences).lower()))
    best = Counter()
    for word, count in counts.items():
        best[word.translate(STRIP)] = max(best[word.translate(STRIP)], count)
    restored = restore_rows(LexiconRestorer.fit([Texts.from_strings(list(counts.elements()))]), *best)
    assert [counts[word] for word in restored] == list(best.values())


def test_count_forms_drops_rarest_over_limit():
    batches = (Texts.from_strings([f"și și {'x' * size}"]) for size in range(1, 50))
    counts = count_forms(batches, max_forms=5)
    assert (len(counts), counts["count"].max()) == (5, 98)


@given(st.lists(st.text("aistăâîșțşãAÎŞ f-é\u0336😀", max_size=80), max_size=4))
def test_lexicon_changes_only_marks(texts):
    texts = Texts.from_strings(texts).normalize_nfc().to_list()
    unmarked = str.maketrans("ăâãîșşțÂĂÎȘŞ", "aaaisstAAISS")
    restored = restore_rows(
        LexiconRestorer.fit([Texts.from_strings(texts)]), *(text.translate(unmarked) for text in texts)
    )
    assert [text.translate(unmarked) for text in restored] == [text.translate(unmarked) for text in texts]


@given(st.lists(st.text("aăâișfé", max_size=50), max_size=4))
def test_encode_forms_packs_two_bits_per_candidate(words):
    mark_values = {"a": 0, "ă": 1, "â": 2, "i": 0, "ș": 1}
    word_marks = [[mark_values[letter] for letter in word if letter in mark_values][:32] for word in words]
    expected = [sum(mark << 2 * index for index, mark in enumerate(values)) for values in word_marks]
    texts = Texts.from_strings(words)
    arguments = texts.codes, texts.offsets[:-1], texts.offsets[1:]
    assert marks.encode_forms(*arguments).tolist() == expected
    assert marks._pack_marks_with_numpy(*arguments, marks.IS_CANDIDATE.view("u1"), marks.MARK).tolist() == expected
