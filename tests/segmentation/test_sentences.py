import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.quality.sources import measure_boundary_f1
from corpusgen.arrays.texts import Texts
from corpusgen.canonical.canonicalization import canonicalize_texts
from corpusgen.protect.protection import Protection
from corpusgen.segmentation.paragraphs import unwrap_lines
from corpusgen.segmentation.sentences import segment_texts
from corpusgen.text.spans import Spans


def segment_records(*records, unit="sentence"):
    texts, _ = unwrap_lines(Texts.from_strings(records), Spans.create_empty())
    return segment_texts(*canonicalize_texts(texts, Protection()), unit)


@pytest.mark.parametrize(
    "marked",
    [
        "Plouă.|Vii?|Nu!|Poate…|Vedem mâine.",
        "Conform art. 5 alin. (2) din Legea nr. 10, dl. Popescu locuiește pe str. Lungă.|Este adevărat.",
        "A luat mere, pere ș.a.m.d. și a plecat.|A luat prune etc.|Apoi a tăcut.",
        "I. L. Caragiale și Gh. Asachi au scris mult.|Ia vitamina C.|Aceasta ajută.",
        "1. Primul pas este greu.|2. Al doilea este ușor.",
        "Art. 3. Legea intră în vigoare în 1990.|Apoi se abrogă.",
        "— Vii? întrebă el.|— Nu! — răspunse ea.|— Bine.",
        "A spus: „Plec acum.”|Nimeni nu l-a oprit.",
        "S-a lovit la cap.|Vezi cap. IV din sec. al XIX-lea, p. 12.",
        "Costă 3.500 de lei (sic!) Ion spune altceva.",
        "Se aprobă: a) bugetul;|b) planul de lucru.",
        "Scrie `a = 1. B = 2` în fișier.|Vezi https://exemplu.ro/a.B?c!|Gata.",
        "S.C. Apa Nova S.R.L. Brașov a câștigat.|Are sediul pe Șos. Nordului, lângă B-dul. Unirii.",
        "Am făcut un sos.|Apoi am mâncat.",
        "« Bună ziua ! », a strigat el.|« Vii ? »|Nimeni nu a răspuns.",
        "„ Unde pleci ? ” a întrebat ea (\xa0de ce ?\xa0) încet.",
        "am ajuns acasă.|mâine vin la tine",
    ],
)
def test_segment_sentence_boundaries(marked):
    assert segment_records(marked.replace("|", " "))[0].to_list() == marked.split("|")


@pytest.mark.parametrize(
    "marked",
    [
        "Ploaia a încetat spre seară.|Copiii au ieșit.",
        "Vii și tu?|Nu, rămân acasă.|E frig.",
        "Stă pe str.Lungă la dl.Popescu din anul trecut.",
        "Apelează lista.Adaugă(x) sau a.lista.Mare apoi.",
    ],
)
def test_segment_missing_space(marked):
    assert segment_records(marked.replace("|", ""))[0].to_list() == marked.split("|")


@pytest.mark.parametrize("hyphen", ["-", "\xad", "¬", "\u2010"])
@pytest.mark.parametrize(
    ("left", "right", "expected"),
    [
        ("gră", "dinițe", "grădinițe"),
        ("de", "cât", "decât"),
        ("par", "te", "parte"),
        ("influen", "ţat", "influențat"),
        ("ultracentri", "fugare", "ultracentrifugare"),
        ("într", "un", "într-un"),
        ("ducându", "se", "ducându-se"),
    ],
)
def test_unwrap_divided_word(hyphen, left, right, expected):
    assert segment_records(f"scrie {left}{hyphen}\n{right} aici")[0].to_list() == [f"scrie {expected} aici"]


def test_unwrap_keeps_hyphen_of_compound():
    assert segment_records("Spre nord-\nvest, la hotar.")[0].to_list() == ["Spre nord-vest, la hotar."]


@pytest.mark.parametrize("width", [50, 72, 100])
@pytest.mark.parametrize("line_end", ["\n", " \r\n"])
def test_unwrap_fixed_width_paragraphs(sentences, width, line_end):
    prose = [row for row in sentences if "—" not in row]
    paragraphs = [" ".join(prose[first : first + 5]) for first in range(0, 300, 5)]
    wrapped = "\n\n".join(textwrap.fill(paragraph, width, break_on_hyphens=False) for paragraph in paragraphs)
    assert segment_records(wrapped.replace("\n", line_end), unit="paragraph")[0].to_list() == paragraphs


@pytest.mark.parametrize("form", ["{}[12]", "_{}_", "{}²"])
def test_unwrap_trailing_footnote_or_emphasis(sentences, form):
    paragraph = form.format(" ".join(sentences[:8]))
    assert segment_records(textwrap.fill(paragraph, 70, break_on_hyphens=False), unit="paragraph")[0].to_list() == [
        paragraph
    ]


def test_unwrap_book_ending_in_signature(sentences):
    prose = " ".join(row for row in sentences[:100] if "—" not in row)
    book = textwrap.fill(prose, 70, break_on_hyphens=False)
    assert segment_records(f"{book}\nIon Pop")[0].to_list() == [*segment_records(prose)[0].to_list(), "Ion Pop"]


def test_unwrap_discretionary_hyphens():
    assert segment_records("A spus un cuvân-\ntul greu într-\no zi și l-\na uitat.")[0].to_list() == [
        "A spus un cuvântul greu într-o zi și l-a uitat."
    ]


@pytest.mark.parametrize(
    "lines",
    [
        ["salut ce faci", "bine tu", "și eu la fel"],
        ["Titlul cărții", "Era odată un împărat."],
        ["Guvernul a aprobat bugetul pentru anul viitor", "Echipa națională a câștigat meciul de aseară"],
        ["Se aprobă următoarele", "a) bugetul", "b) planul."],
    ],
)
def test_unwrap_preserves_separate_lines(lines):
    assert segment_records("\n".join(lines))[0].to_list() == lines


def test_segment_units(corpus_factory, file_factory):
    path = file_factory("a.txt", "Plouă de ieri. Râul a\ncrescut mult.\n\nStăm acasă.\n")
    assert corpus_factory(path).texts == ["Plouă de ieri.", "Râul a crescut mult.", "Stăm acasă."]
    assert corpus_factory(path, unit="paragraph").texts == ["Plouă de ieri. Râul a crescut mult.", "Stăm acasă."]
    assert corpus_factory(path, unit="line").texts == ["Plouă de ieri. Râul a", "crescut mult.", "Stăm acasă."]


def test_segment_preserves_multiline_span(corpus_factory, file_factory):
    path = file_factory("a.txt", "Semnat de Ana;\nPop și colegii.\n\nAm citit.\n")
    assert corpus_factory(path, protect={"patterns": ["Ana;\nPop"]}).texts == [
        "Semnat de Ana;\nPop și colegii.",
        "Am citit.",
    ]


FRAGMENTS = [*".!?;()„”—1 \n\r", ". ", "\n\n", "Ana", "are", "nr", "I", "`a. B`", "www.a.ro", "ș", "😁"]


@given(st.lists(st.lists(st.sampled_from(FRAGMENTS), max_size=25).map("".join), max_size=5))
def test_segment_lossless_and_independent_per_record(records):
    rows, spans, record = segment_records(*records)
    for record_index, text in enumerate(records):
        record_rows = [rows[row] for row in range(len(rows)) if record[row] == record_index]
        assert "".join("".join(record_rows).split()) == "".join(text.split())
        assert record_rows == segment_records(text)[0].to_list()
    assert all(row and row == row.strip() for row in rows.to_list())
    assert (rows.find_rows(spans.start) == rows.find_rows(spans.end - 1)).all()


def test_segment_treebank_boundary_f1(real_data):
    assert measure_boundary_f1() >= 0.97
