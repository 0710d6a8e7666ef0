import json
import random

import numpy as np
import pytest

from benchmarks.quality import sources as quality
from corpusgen.arrays.texts import Texts
from corpusgen.arrays.words import find_word_spans
from corpusgen.errors import UserError
from corpusgen.filters.word_features import FilterVocabulary, get_filter_vocabulary
from corpusgen.romanian.spelling import respell_word
from corpusgen.text.dictionary import load_dictionary

VALID_RECORD = {"doc_id": "sound", "text": "Această propoziție rămâne în orice caz."}
UNMARKED_ROWS = ["Ana are mere.", "Ploaia a udat drumul.", "Fata lui Ion cere un pahar cu lapte."]


@pytest.fixture
def drop_reason_finder(corpus_factory, file_factory, tmp_path):
    """A function that filters records, and returns the drop reason of each dropped text."""

    def filter_records(records, **keys):
        corpus_factory(file_factory("a.jsonl", [*records, VALID_RECORD]), **keys).corpus.write_dropped_rows(
            path := tmp_path / "dropped"
        )
        return {row["text"]: row["reason"] for row in map(json.loads, path.read_bytes().splitlines())}

    return filter_records


@pytest.mark.parametrize(
    ("reason", "text"),
    [
        *((None, text) for text in UNMARKED_ROWS),
        (None, "Studiile in vitro arată că neîncrederea reîncepe."),
        (None, "A călătorit la São Paulo și la München, unde erau 20ºC."),
        (None, "Deschide `si_daca` de la https://exemplu.ro/stiri-din-tara acum."),
        (None, "Marius Rîndunică a vorbit despre firma Petrom SA."),
        ("missing_marks", "Dupa ce a plecat, si-a dat seama de greseala."),
        ("missing_marks", "DUPA ALEGERI VINE SI NOTA"),
        ("missing_marks", "Tromboflebitele necesita anticoagulare si imobilizeaza pacientii."),
        ("half_marked", "După ce a plecat, si-a dat seama că greșise."),
        ("half_marked", "Autoritățile cer informatii despre această situatie."),
        (None, "Nu l-au lăsat să intre, deși aștepta de mult la ușă."),
        (None, "Se aplică literele (i) și (ii) până când începe concertul Alice in Chains."),
        (None, "Scriitorul Stefan Zweig a călătorit împreună cu Dušan și Miloš."),
        (None, "Șirul `&amp;` și formula $a[[i]]$ rămân așa cum sunt."),
        ("wrong_marks", "Călătorii așteaptă încă în stație, fără să știe dacă trenul întârzie în legatură cu grevă."),
        ("half_marked", "Hotărârea privește două țări și încă câteva părți cu o stabilităte scăzută."),
        ("half_marked", "Așadar, după această întâlnire, părinții și-au găsit fără îndoială locuinte în București."),
        ("wrong_marks", "Aceste așezări reprezintă doua treimi din întreaga țară."),
        ("wrong_marks", "Au trăit împreună în străinătate intre anii 1950 și 1960."),
        ("wrong_marks", "Țăranii încearcă astăzi sa facă față încă unei încercări."),
        ("wrong_marks", "După o perioada de așteptare, și-au primit răspunsul."),
        (None, "A doua zi l-a rugat să nu mai intre în această încăpere."),
        (None, "Bunica sa, fie iertată, își aștepta nepoții în grădină."),
        ("markup", "Preț: două sute de lei &ndash; fără transport."),
        ("markup", "Orașul se află în [[Moldova]], lângă graniță."),
        ("markup", "Orașul <b>vechi</b> se află lângă graniță."),
        ("markup", "Râul Yalu (în , în ) curge pe lângă graniță."),
        ("markup", "Localitatea are o suprafață de ."),
        ("markup", "Copiii \\u0219i părinții au plecat."),
        ("mojibake", "Decanul Facultãții a plecat acasă."),
        ("mojibake", "Fereastra se deschide ȋntotdeauna greu."),
        ("old_spelling", "Cînd a ajuns acasă, era tîrziu."),
        ("old_spelling", "Ei sînt acasă."),
        ("old_spelling", "Ceĭ doĭ plecară."),
        ("mojibake", "Țara își așteaptă oaspeții.".encode().decode("cp1252")),
        ("mojibake", "Ţara îşi aşteaptă oaspeţii.".encode("cp1250").decode("latin-1")),
        ("mojibake", "Copiii ?i părin?ii lor."),
        ("mojibake", "Copiii s,i mamele lor."),
        ("mojibake", "Fumul iese din cãmin."),
        ("not_romanian", "The committee will vote on this proposal tomorrow."),
        ("not_romanian", "Questa mattina sono andato al mercato con mia sorella."),
        ("not_romanian", "Mañana vamos a visitar la casa de mis abuelos."),
        ("not_romanian", "Сегодня хорошая погода."),
        ("no_words", "(12) a)"),
        ("too_long", "și apoi " * 700 + "gata."),
    ],
    ids=lambda value: str(value)[:25],
)
def test_filter_single_row(drop_reason_finder, reason, text):
    assert drop_reason_finder([{"doc_id": "one", "text": text}]).get(text) == reason


@pytest.mark.parametrize(
    "text",
    [
        "(4) In cazul în care părțile nu se înțeleg, hotărârea rămâne definitivă până după încheierea ședinței.",
        "b) Inainte de ședință, părțile își depun înscrisurile și așteaptă hotărârea instanței.",
        "Soția lui s-a născut în Bucuresti și a învățat mulți ani în străinătate, împreună cu frații săi.",
        "Echipa a câstigat după două înfrângeri și își păstrează șansele până în următoarea etapă.",
        "Tradițiile românesti sunt încă păstrate în câteva așezări îndepărtate din munți.",
    ],
)
def test_filter_drops_one_misspelling_in_valid_document(drop_reason_finder, sentences, text):
    records = [{"doc_id": "one", "text": row} for row in [*sentences[:40], text]]
    assert drop_reason_finder(records, unit="line")[text] in ("half_marked", "wrong_marks")


def test_filter_drops_ambiguous_rows_among_half_marked_rows(drop_reason_finder, sentences):
    ambiguous, unambiguous = "Părinții știu ca el așteaptă încă răspunsul.", "Părinții așteaptă încă răspunsul."
    half_marked = [quality.strip_half_of_words(row, random.Random(0)) for row in sentences[:30]]
    for others, expected in ((half_marked, "undermarked_document"), (sentences[:30], None)):
        rows = [*others, ambiguous, unambiguous]
        reasons = drop_reason_finder([{"doc_id": index, "text": row} for index, row in enumerate(rows)])
        assert (reasons.get(ambiguous), reasons.get(unambiguous)) == (expected, None)


def test_filter_keeps_markup_that_recipe_protects(drop_reason_finder):
    records = [{"doc_id": "one", "text": "Bună ziua, [[nume]], vă așteptăm mâine."}]
    assert [*drop_reason_finder(records).values()] == ["markup"]
    assert drop_reason_finder(records, protect={"patterns": [r"\[\[\w+\]\]"]}) == {}


def test_filter_uses_document_context(drop_reason_finder, sentences):
    stripped = [quality.strip_marks(row) for row in sentences[200:220]]
    old = [" ".join(respell_word(word, 1953) for word in row.split()) for row in sentences[300:400]]
    documents = {"good": sentences[:20], "stripped": stripped, "old": old}
    records = [
        {"doc_id": name, "text": text}
        for (name, rows), unmarked_row in zip(documents.items(), UNMARKED_ROWS, strict=True)
        for text in [*rows, unmarked_row]
    ]
    assert [*map(drop_reason_finder(records).get, UNMARKED_ROWS)] == [
        None,
        "undermarked_document",
        "old_spelling_document",
    ]
    assert [*map(drop_reason_finder(records, gate={"documents": False}).get, UNMARKED_ROWS)] == [None] * 3
    assert not any("old" in reason for reason in drop_reason_finder(records, gate={"old_spelling": "keep"}).values())
    assert set(drop_reason_finder(records, gate=False).values()) <= {"duplicate"}


def test_filter_keeps_row_among_undermarked_neighbors(corpus_factory, file_factory, sentences):
    good = [*sentences[:40], UNMARKED_ROWS[0]]
    rows = random.Random(0).sample([*good, *map(quality.strip_marks, sentences[200:240])], 81)
    retained = set(corpus_factory(file_factory("a.txt", "\n".join(rows)), unit="line").texts)
    assert UNMARKED_ROWS[0] in retained
    assert len(retained & set(good)) >= 36
    assert len(retained - set(good)) <= 2


def test_filter_separates_equal_ids_in_different_files(corpus_factory, file_factory, tmp_path, sentences):
    file_factory("c/a.jsonl", [{"doc_id": 1, "text": quality.strip_marks(row)} for row in sentences[:30]])
    file_factory("c/b.jsonl", [{"doc_id": 1, "text": row} for row in UNMARKED_ROWS])
    assert corpus_factory(tmp_path / "c").texts == UNMARKED_ROWS


def test_all_rows_dropped_error_lists_reasons(corpus_factory, file_factory):
    with pytest.raises(UserError, match=r"a\.txt: no row is left.*2 old_spelling.*old_spelling: keep"):
        corpus_factory(file_factory("a.txt", "Ei sînt acasă.\nCînd vii?\n"))


def test_row_features_independent_of_cache(sentences):
    texts = Texts.from_strings([*sentences[:300], "", *map(quality.strip_marks, sentences[300:400])])
    start, end = find_word_spans(texts)
    rows = texts.find_rows(start)
    words = Texts.from_strings([texts.get_substring(*span) for span in zip(start, end, strict=True)])
    word_features = get_filter_vocabulary().compute_word_features(words, np.diff(rows, prepend=-1) > 0)
    vocabulary = FilterVocabulary(load_dictionary())
    cold, cached = (np.array(vocabulary.sum_row_features(texts, start, end, start[:0])) for _ in range(2))
    assert (cold == cached).all()
    expected = np.array([np.bincount(rows, values, len(texts)) for values in word_features])
    # The first three features of a row with a misspelled word also depend on that word's neighbors.
    is_context_free = (expected[2] == 0) & (cold[2] == 0)
    assert is_context_free.sum() > 290
    assert np.allclose(cold[:, is_context_free], expected[:, is_context_free], atol=0.2)
    assert np.allclose(cold[3:], expected[3:])


def test_filter_pass_rates_on_real_text(real_data):
    assert quality.measure_pass_rates("clean/ud_rrt_devtest.jsonl")[0] >= 0.99
    assert quality.measure_pass_rates(quality.NTREX)[0] >= 0.985
    assert quality.measure_pass_rates("clean/ud_simonero_devtest.jsonl")[0] >= 0.97
    assert quality.measure_pass_rates("historical/eltec_undermarked.jsonl.gz")[1] <= 0.01
    assert quality.measure_pass_rates("historical/eltec_i_spelling.jsonl.gz")[1] <= 0.01
    assert quality.measure_half_stripped_recall() >= 0.88
