import numpy as np
import pytest
import regex
from hypothesis import given
from hypothesis import strategies as st

from corpusgen.arrays.texts import Texts
from corpusgen.canonical.canonicalization import canonicalize_texts
from corpusgen.protect.protection import Protection
from corpusgen.protect.word_scan import MAX_WORD_DISTANCE, scan_words
from corpusgen.romanian.letters import UNMARKED


@pytest.mark.parametrize(
    "phrase",
    [
        "this is the last time",
        "think that we don't know the answer",
        "il faut sauver les apparences",
        "ich habe keine Zeit",
        "nem tudom hogy miért",
        "Добро пожаловать, друг",
        "καλημέρα",
        "你好，世界",
        "שלום עולם",
    ],
)
def test_foreign_run_ends_at_romanian_word(span_detector, phrase):
    assert span_detector(f"a zis la {phrase} de la ușă") == [("foreign", phrase)]


def test_foreign_run_includes_ambiguous_words_in_quotes(span_detector):
    assert span_detector("scrie „in the middle of the data” acolo") == [("foreign", "in the middle of the data")]
    assert span_detector("scrie in the middle of the data acolo") == [("foreign", "the middle of the")]


@pytest.mark.parametrize(
    "prose",
    [
        "are un card in care a pus date care par a fi de la mine",
        "am un laptop si un mouse de la un site de marketing",
        "ha ha ha, the",
        "o c\N{CYRILLIC SMALL LETTER A}să",
        "5 µg la 20 ºC, café, omŭ și ḑi",
    ],
)
def test_foreign_ignores_loanwords_and_look_alikes(span_detector, prose):
    assert span_detector(prose, marks_only=()) == []


def test_foreign_capitalized_words_are_a_name(span_detector):
    assert span_detector("citesc New York Times") == [("name", "New York Times")]


def test_foreign_run_stops_at_other_spans(span_detector):
    assert span_detector("look at the my_old_file with your hands") == [
        ("foreign", "look at the"),
        ("code", "my_old_file"),
        ("foreign", "with your hands"),
    ]


def test_foreign_ignores_stripped_romanian(sentences):
    texts = Texts.from_strings(sentences)
    marked, stripped = (
        Protection().find_spans(Texts(codes, texts.offsets)) for codes in (texts.codes, UNMARKED[texts.codes])
    )
    assert np.sum(stripped.end - stripped.start) <= np.sum(marked.end - marked.start)


@pytest.mark.parametrize(
    ("row", "phrases"),
    [
        ("Testele in vitro si In Vivo sunt in lucru.", ["in vitro", "In Vivo"]),
        ("O comisie ad-hoc, de facto, a primit titlul honoris causa.", ["ad-hoc", "de facto", "honoris causa"]),
        ("Scrie made in China pe cutie.", ["made in China"]),
        ("Apasa Log in si asteapta.", ["Log in"]),
        ("Am vazut Alice in Wonderland in oras.", ["in Wonderland"]),
        ("Lucreaza cu big data de un an.", ["big data"]),
        ("Are un laptop in care scrie, in Londra, si John in Washington.", []),
        ("A intrat in vitrina de factori si in situatia data.", []),
    ],
)
def test_short_foreign_phrases(span_detector, row, phrases):
    assert span_detector(row, marks_only=()) == [("foreign", phrase) for phrase in phrases]


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        ("Clubul Beşiktaş a câştigat la Eskişehir.", "Clubul Beşiktaş a câștigat la Eskişehir."),
        ("Hakan Şükür şi Hasan Şaş au mers în oraş.", "Hakan Şükür și Hasan Şaş au mers în oraș."),
        ("Familia Şuşnea s-a mutat şi ea în oraş.", "Familia Șușnea s-a mutat și ea în oraș."),
        ("Familia Şuşnea și Ştefan sunt din Iaşi.", "Familia Șușnea și Ștefan sunt din Iași."),
        ("Ministrul Kuzuşlar și-a anunțat demisia.", "Ministrul Kuzuşlar și-a anunțat demisia."),
        ("Şeriful, Paşa şi Puşkin. Şaman e.", "Șeriful, Pașa și Pușkin. Șaman e."),
    ],
)
def test_canonical_text_keeps_only_foreign_cedillas(row, expected):
    canonical, _ = canonicalize_texts(Texts.from_strings([row]), Protection())
    assert canonical[0] == expected
    assert canonicalize_texts(canonical, Protection())[0] is canonical


def test_portuguese_tilde_is_foreign_but_look_alike_is_not(span_detector):
    assert span_detector("Fãrã Guimarães, João și Maracanã, Mãria e tristã.", marks_only=()) == [
        ("foreign", name) for name in ("Guimarães", "João", "Maracanã")
    ]


@given(
    st.lists(st.lists(st.sampled_from(["the", "Of", "și", "casa", "sudo", " ", " ", ", "])).map("".join), max_size=4)
)
def test_word_scan_has_no_false_negatives(rows):
    expected = set()
    for row_index, row in enumerate(rows):
        words = [word.lower() for word in regex.findall(r"\p{L}+", row)]
        anchors = [index for index, word in enumerate(words) if word in ("the", "of")]
        if "sudo" in words or any(np.diff(anchors) <= MAX_WORD_DISTANCE):
            expected.add(row_index)
    scanned = scan_words(Texts.from_strings(rows))
    assert expected <= set(scanned.rows.tolist() if scanned else [])


def test_word_scan_rejects_most_romanian_rows(sentences):
    assert len(set(scan_words(Texts.from_strings(sentences)).rows.tolist())) < 0.15 * len(sentences)
