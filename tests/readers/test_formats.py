"""The document, workbook, line and nested JSON readers."""

import json
import pickle
import textwrap

import pytest

from corpusgen.errors import UserError
from corpusgen.readers import lines
from corpusgen.readers.records import DeferredRecords
from corpusgen.readers.registry import resolve_sources
from corpusgen.readers.source import Source

TEXTS = ["Țara își așteaptă oaspeții.", "Bunica vine mâine în gară.", "Știu că o să plouă."]


def read_rows(path=None, **keys):
    [source] = resolve_sources([Source(path=path, **keys)])
    return [(row["document"], row["text"]) for records in source.read_records() for row in records.table.to_pylist()]


def read_paragraphs(path):
    return [paragraph for _, text in read_rows(path) for paragraph in text.split("\n\n")]


@pytest.mark.parametrize(
    ("name", "template"),
    [
        ("a.html", "<style>p {{}}</style><h1>{}</h1><p>{}<p><i>{}</i>"),
        ("a.tei.xml", "<TEI><teiHeader>Un antet</teiHeader><p>{}</p><l>{}</l><p><hi>{}</hi></p></TEI>"),
        ("a.tex", "\\usepackage{{x}}\\section{{{}}}\n{}\n\n\\emph{{{}}}"),
        ("a.srt", "1\n00:00:01,000 --> 00:00:02,000\n{}\n\n2\n00:00:03,000 --> 00:00:04,000\n{}\n\n3\n0:5 --> 0:6\n{}"),
        ("a.vtt", "WEBVTT\n\n00:01.000 --> 00:02.000\n{}\n\n00:03.000 --> 00:04.000\n{}\n\n0:5 --> 0:6\n<i>{}</i>\n"),
    ],
)
def test_read_markup_paragraphs(file_factory, name, template):
    document = template.format(*TEXTS)
    assert read_paragraphs(file_factory(name, document)) == TEXTS
    assert read_paragraphs(file_factory(name, "\ufeff\r\n" + document.replace("\n", "\r\n"))) == TEXTS
    with pytest.raises(UserError, match="--encoding"):
        read_paragraphs(file_factory(name, document.encode("iso-8859-16")))


def test_read_docx_tracked_changes_and_tables(tmp_path):
    import docx
    from docx.oxml import parse_xml
    from docx.oxml.ns import nsdecls

    document = docx.Document()
    document.add_heading(TEXTS[0])
    document.add_table(1, 2).cell(0, 1).text = TEXTS[1]
    paragraph = document.add_paragraph("Vin ")
    paragraph.add_run("ascuns").font.hidden = True
    for markup in (
        "<w:del {}><w:r><w:delText>azi</w:delText></w:r></w:del>",
        "<w:ins {}><w:r><w:t>într</w:t><w:noBreakHyphen/><w:t>o cli</w:t><w:softHyphen/><w:t>pă.</w:t></w:r></w:ins>",
    ):
        paragraph._p.append(parse_xml(markup.format(nsdecls("w"))))
    document.save(tmp_path / "a.docx")
    assert read_paragraphs(tmp_path / "a.docx") == [*TEXTS[:2], "Vin într-o clipă."]


def test_read_xlsx_title_rows_and_several_sheets(tmp_path, caplog):
    import openpyxl

    workbook = openpyxl.Workbook()
    sheets = {
        "Note": [["Despre", "acest fișier"]],
        "Unu": [[], ["Corpus"], [], [None, "Doc ID", "Text"], [None, 7, TEXTS[0]], [], [None, 8, TEXTS[1], "notă"]],
        "Doi": [["text", "an"], [TEXTS[2]]],
        "Ascuns": [["text"], ["Nu se citește."]],
    }
    for title, rows in sheets.items():
        sheet = workbook.create_sheet(title)
        for row in rows:
            sheet.append(row)
    sheet.sheet_state = "hidden"
    workbook.save(path := tmp_path / "a.xlsx")
    assert read_rows(path) == list(zip(["7", "8", None], TEXTS, strict=True))
    assert "Note" in caplog.text
    with pytest.raises(UserError, match='sheet "Note": no column "corp" for --text-column'):
        read_rows(path, text_column="corp")


def write_pdf(path, pages):
    """Write each page's lines with a running header and a page number. An empty line leaves a gap."""
    import matplotlib
    from matplotlib.backends.backend_pdf import PdfPages
    from matplotlib.figure import Figure

    with matplotlib.rc_context({"pdf.fonttype": 42}), PdfPages(path) as pdf:
        for page_number, page in enumerate(pages, 1):
            figure = Figure((8, 11))
            for index, line in enumerate(["Revista școlii", "", *page, "", str(page_number)] if page else []):
                figure.text(0.1, 0.95 - 0.018 * index, line, size=10)
            pdf.savefig(figure)
    return path


def test_read_pdf_paragraphs_across_pages(corpus_factory, tmp_path):
    sentences = [
        "Consiliul local a aprobat ieri bugetul pentru construirea unei grădinițe noi în cartierul de lângă Gara Mare.",
        "Lucrările vor începe într-o lună, potrivit art. 5 din hotărârea publicată de primărie săptămâna trecută.",
    ]
    wrapped = textwrap.wrap(" ".join(sentences).replace("grădinițe", "gră- dinițe"), 68)
    assert wrapped[0].endswith("gră-")
    path = write_pdf(tmp_path / "a.pdf", [["Știri din oraș", "", *wrapped[:3]], [*wrapped[3:], "", TEXTS[0]]])
    assert corpus_factory(path).texts == ["Știri din oraș", *sentences, TEXTS[0]]


def test_read_pdf_without_text_layer(tmp_path):
    path = write_pdf(tmp_path / "a.pdf", [[]])
    with pytest.raises(UserError, match=r"a\.pdf: the PDF has no text layer.*malformed: skip"):
        read_rows(path)
    [records] = resolve_sources([Source(path=path, malformed="skip")])[0].read_records()
    assert len(records.malformed) == 1


@pytest.mark.parametrize(
    "content",
    [
        "id,mesaj,tip\n1,Salut,salut\n2,Bună,text\n3,Pa,text\n",
        "id,mesaj,tip\n\n1,Salut,text\n\n2,Pa,text\n",
        ",mesaj,tip\na,Salut,text\nb,Pa,text\n",
        "mesaj\nSalut\ntext\nPa\n",
    ],
)
def test_read_csv_record_is_not_header(file_factory, content):
    with pytest.raises(UserError, match=r'--text-column.*"mesaj"'):
        read_rows(file_factory("a.csv", content))
    assert read_rows(file_factory("a.csv", content), text_column="mesaj")[0] == (None, "Salut")


def test_read_text_tab_delimited(file_factory):
    body = "".join(f"d{index}\t{text}\n" for index, text in enumerate(TEXTS))
    expected = [(f"d{index}", text) for index, text in enumerate(TEXTS)]
    assert read_rows(file_factory("a.txt", f"Titlu\t\ndoc_id\ttext\n{body}")) == expected
    assert read_rows(file_factory("a.txt", f"doc_id\ttext\n{body}".replace("\t", ";"))) == expected
    assert read_rows(file_factory("a.txt", "Text, imagine\nUnu, doi")) == [(None, "Text, imagine\nUnu, doi")]
    path = file_factory("a.txt", f"doc\tmesaj\n{body}".encode("utf-16"))
    with pytest.raises(UserError, match=r'tab-delimited.*"mesaj".*--text-column'):
        read_rows(path, encoding="utf-16")
    assert read_rows(path, encoding="utf-16", text_column="mesaj") == expected


@pytest.mark.parametrize("prefix", ["\t", "1.\t", "a)\t", "•\t", "Ana:\t"])
def test_read_text_tabs_in_prose(file_factory, prefix):
    content = "".join(f"{prefix}{text}\n" for text in TEXTS)
    assert "".join(text for _, text in read_rows(file_factory("a.txt", content))) == content


QUESTIONS = [{"question": "Ce?", "answers": [{"text": "x"}]}]
SQUAD = {
    "version": "1.1",
    "data": [
        {"title": title, "paragraphs": [{"context": it, "qas": QUESTIONS} for it in texts]}
        for title, texts in (("A", TEXTS[:2]), ("B", TEXTS[2:]))
    ],
}


def test_read_json_nested_lists(file_factory):
    path = file_factory("a.json", json.dumps(SQUAD))
    ids, texts = zip(*read_rows(path), strict=True)
    assert list(texts) == TEXTS
    assert None is not ids[0] == ids[1] != ids[2]
    for prefix in ("", "data."):
        rows = read_rows(path, text_column=f"{prefix}paragraphs.qas.question", document_column=f"{prefix}title")
        assert rows == [("A", "Ce?"), ("A", "Ce?"), ("B", "Ce?")]


def test_read_jsonl_list_of_strings(file_factory):
    assert read_rows(file_factory("a.jsonl", [{"doc": "a", "text": TEXTS}])) == [("a", text) for text in TEXTS]


def test_read_jsonl_spans_column(file_factory):
    path = file_factory("a.jsonl", [{"text": TEXTS[0], "names": [{"start": 0, "end": 4}]}])
    [records] = resolve_sources([Source(path=path, spans_column="names")])[0].read_records()
    assert records.table["spans"].to_pylist() == [[{"start": 0, "end": 4}]]


def test_read_lines_with_document_ids(file_factory):
    path = file_factory("a.txt", f"{TEXTS[0]} {TEXTS[1]}\n\n{TEXTS[2]}\n\n")
    rows = read_rows(path, format="lines", document_ids=file_factory("ids.tsv", "a\r\na\r\nb"))
    assert rows == [("a", f"{TEXTS[0]} {TEXTS[1]}"), ("b", TEXTS[2])]
    for ids in ("a\na\n", "a\na\nb\nb\nb\n"):
        with pytest.raises(UserError, match="one id for each line"):
            read_rows(path, format="lines", document_ids=file_factory("ids.tsv", ids))


def test_read_files_one_document_each(file_factory):
    paths = [file_factory(name, text) for name, text in zip(["a.md", "b.txt", "x/a.md"], TEXTS, strict=True)]
    assert read_rows(files=paths) == list(zip(["a.md", "b.txt", "3/a.md"], TEXTS, strict=True))


def test_read_blocks_parse_without_file(file_factory, tmp_path, monkeypatch):
    monkeypatch.setattr(lines, "BLOCK_CHARACTERS", 10)
    paths = [file_factory("a.jsonl", [{"text": text} for text in TEXTS]), file_factory("b.md", TEXTS[0])]
    [source] = resolve_sources([Source(path=tmp_path)])
    expected = list(source.read_records())[1:]
    deferred = [pickle.dumps(block) for block in source.read_blocks() if isinstance(block, DeferredRecords)]
    for path in paths:
        path.unlink()
    blocks = list(map(pickle.loads, deferred))
    assert [records for block in blocks for records in block.parse()] == expected
    assert [list(block.column_names) for block in blocks] == [records.table.column_names for records in expected]


def test_with_overrides_names_the_flag():
    source = Source(path="a.dat", license="mit")
    assert source.apply_overrides(format=".MD", encoding="cp1250") == Source(
        path="a.dat", license="mit", format="markdown", encoding="cp1250"
    )
    for keys, message in (
        ({"format": "odt"}, '--format "odt": .*docx'),
        ({"encoding": "x"}, '--encoding "x": unknown'),
    ):
        with pytest.raises(UserError, match=message):
            source.apply_overrides(**keys)
