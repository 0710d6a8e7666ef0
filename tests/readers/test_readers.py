import bz2
import csv
import gzip
import io
import json
import lzma
import re
import threading
import unicodedata
from compression import zstd
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from corpusgen.corpus.dropped_rows import iterate_dropped_rows
from corpusgen.errors import UserError
from corpusgen.readers import json_parser
from corpusgen.readers.lines import MAX_RECORD_CHARACTERS

TEXTS = ["Țara își așteaptă oaspeții.", '"Da", a spus ea; apoi a plecat în grabă.', "Ana are mere."]
RECORDS = [{"doc_id": f"d{number}", "text": text} for number, text in enumerate(TEXTS)]
JSONL = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in RECORDS)


def format_table(delimiter=",", header=("doc_id", "text")):
    csv.writer(buffer := io.StringIO(), delimiter=delimiter, lineterminator="\n").writerows(
        [header, *(record.values() for record in RECORDS)]
    )
    return buffer.getvalue()


FILES = {
    "a.txt": "\n".join(TEXTS) + "\n",
    "a.md": "\n\n".join(TEXTS) + "\n",
    "a.jsonl": JSONL,
    "a.json": json.dumps(RECORDS, ensure_ascii=False, indent=1) + "\n",
    "a.csv": format_table(),
    "a.tsv": format_table("\t"),
    "a.conllu": "".join(f"# text = {text}\n1\tx" + "\t_" * 8 + "\n\n" for text in TEXTS),
}
VARIANTS = {
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "BOM": lambda text: "\ufeff" + text,
    "NFD": partial(unicodedata.normalize, "NFD"),
    "cedillas": lambda text: text.translate(str.maketrans("șțȘȚ", "şţŞŢ")),
    "empty rows": lambda text: "\n\n" + text + " \n\n",
    "no final newline": str.rstrip,
}


@pytest.mark.parametrize("name", FILES)
def test_read_file_encoding_and_newline_variants(corpus_factory, file_factory, name):
    clean = corpus_factory(file_factory(name, FILES[name]))
    assert (clean.texts, clean.drops) == (TEXTS, {})
    for variant, convert in VARIANTS.items():
        assert corpus_factory(file_factory(name, convert(FILES[name]))).rows == clean.rows, variant


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", format_table(";")),
        ("a.csv", format_table("\t", ("Doc ID", " TEXT "))),
        ("a.csv", "Corpus de știri, 2024\n\n" + format_table()),
        ("a.csv", "Corpus\n" + format_table(";").replace("\n", ";Nr. crt.\n")),
        ("a.csv", "sep=;\n" + format_table(";") + ";\n;\n"),
        ("a.csv", "Text\n" + format_table().replace("\n", ",,\n")),
        ("a.tsv", "doc_id\ttext\n" + "".join("{doc_id}\t{text}\n".format(**record) for record in RECORDS)),
        ("a.json", JSONL),
        ("a.json", json.dumps({"version": 1, "data": RECORDS})),
        ("A.JSONL.GZ", gzip.compress(JSONL.encode(), mtime=0)),
        ("a.jsonl.bz2", bz2.compress(JSONL.encode())),
        ("a.csv.xz", lzma.compress(format_table().encode())),
        ("a.jsonl.zst", zstd.compress(JSONL.encode())),
    ],
    ids=lambda value: value if len(value) < 12 else "",
)
def test_read_table_layout_variants(corpus_factory, file_factory, name, content):
    rows = corpus_factory(file_factory(name, content)).rows
    assert [{"doc_id": row["doc_id"], "text": row["clean"]} for row in rows] == RECORDS


def test_read_csv_single_column_with_commas(corpus_factory, file_factory):
    assert corpus_factory(file_factory("a.csv", 'text\nBună, Ana.\n"Vii, ori ba?"\n')).texts == [
        "Bună, Ana.",
        "Vii, ori ba?",
    ]


def test_read_parquet_integer_ids_and_nulls(corpus_factory, tmp_path):
    pq.write_table(pa.table({"doc": [7, 7, 8, 9], "fraza": [*TEXTS, None]}), path := tmp_path / "a.parquet")
    prepared = corpus_factory(path)
    assert ([row["doc_id"] for row in prepared.rows], prepared.drops) == (["7", "7", "8"], {"empty": 1})


def test_read_markdown_rendered_text(corpus_factory, file_factory):
    markdown = """---
title: Ghid
---
# Primii pași {#pasi}

<Banner chapter={2}
  kind="x" />

Rulează `make tara` și citește **cu atenție**
[ghidul nostru](https://exemplu.ro/ghid) ![poză](a.png)

```
nu este text
```
<aside><p>Un <em>citat</em> frumos &amp; scurt.</p></aside>

- întâia piesă
"""
    assert corpus_factory(file_factory("a.md", markdown)).texts == [
        "Primii pași",
        "Rulează `make tara` și citește cu atenție ghidul nostru",
        "Un citat frumos & scurt.",
        "întâia piesă",
    ]


def test_read_conllu_without_text_comments(corpus_factory, file_factory):
    tokens = [("1", "Dă-mi", "_"), ("2-3", "într-o", "_"), ("2", "într-", "_"), ("3", "o", "_"), ("3.1", "x", "_")]
    tokens += [("4", "zi", "SpaceAfter=No"), ("5", ".", "_")]
    lines = ["# newdoc id = unu", *("\t".join([number, form, *"_" * 7, misc]) for number, form, misc in tokens)]
    [row] = corpus_factory(file_factory("a.conllu", "\n".join(lines))).rows
    assert (row["doc_id"], row["clean"]) == ("unu", "Dă-mi într-o zi.")


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("encoding", ["iso-8859-16", "utf-16", "utf-16-le"])
def test_read_file_wrong_encoding(corpus_factory, file_factory, name, encoding):
    path = file_factory(name, FILES[name].encode(encoding))
    with pytest.raises(UserError, match=f"{name}: .*`encoding`"):
        corpus_factory(path)
    assert corpus_factory({"path": path, "encoding": encoding}).texts == TEXTS


def test_select_columns_ambiguous_text_column(corpus_factory, file_factory):
    path = file_factory("a.jsonl", [{"titlu": "Știri", "corp": TEXTS[0]}])
    with pytest.raises(UserError, match=r'text_column.*"titlu", "corp"'):
        corpus_factory(path)
    with pytest.raises(UserError, match='no column "autor"'):
        corpus_factory({"path": path, "text_column": "corp", "document_column": "autor"})
    assert corpus_factory({"path": path, "text_column": "corp"}).texts == TEXTS[:1]


@pytest.mark.parametrize(
    ("name", "invalid_line", "line_number"),
    [
        ("a.jsonl", "{oops", 4),
        ("a.jsonl", '{"doc_id": "x"}', 4),
        ("a.jsonl", '{"text": 5}', 4),
        ("a.jsonl", '{"text": "\\udc00"}', 4),
        ("a.jsonl", "[1]", 4),
        ("a.jsonl", '\ufeff{"text": "a"}', 4),
        ("a.jsonl", '{"text": ' + "[" * 1_000_000, 4),
        ("a.jsonl", '{"text": "' + "a" * MAX_RECORD_CHARACTERS + '"}', 4),
        ("a.txt", "a" * 3 * MAX_RECORD_CHARACTERS, 4),
        ("a.csv", "d,unu,doi", 5),
        ("a.csv", 'd,"unu"doi', 5),
        ("a.csv", "a" * 2 * MAX_RECORD_CHARACTERS, 5),
        ("a.conllu", "1 x _\n", 10),
    ],
    ids=lambda value: str(value)[:16],
)
def test_read_file_malformed_record(corpus_factory, file_factory, name, invalid_line, line_number):
    repeated = FILES[name].removeprefix("doc_id,text\n")
    path = file_factory(name, FILES[name] + invalid_line + "\n" + repeated)
    with pytest.raises(UserError, match=f"{name}:{line_number}: .*malformed: skip"):
        corpus_factory(path)
    prepared = corpus_factory({"path": path, "malformed": "skip"})
    assert (prepared.texts, prepared.drops) == (TEXTS, {"malformed": 1, "duplicate": 3})
    assert any(row["text"].startswith(f"a:{line_number}: ") for row in iterate_dropped_rows(prepared.corpus.row_status))


def test_read_source_only_malformed_records(corpus_factory, file_factory):
    with pytest.raises(UserError, match=r"no row is left.*30,000 malformed"):
        corpus_factory({"path": file_factory("a.jsonl", "{\n" * 30_000), "malformed": "skip"})


def test_read_jsonl_line_number_across_blocks(corpus_factory, file_factory):
    with pytest.raises(UserError, match=r"a\.jsonl:15001: not JSON"):
        corpus_factory(file_factory("a.jsonl", JSONL * 5000 + "{"))


def test_read_json_over_size_limit(corpus_factory, file_factory, monkeypatch):
    monkeypatch.setattr(json_parser, "MAX_JSON_CHARACTERS", 100)
    with pytest.raises(UserError, match="convert it to JSON Lines"):
        corpus_factory(file_factory("a.json", FILES["a.json"]))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.jsonl.gz", gzip.compress(JSONL.encode(), mtime=0)[:-20], "cannot be read"),
        ("a.txt.xz", b"plain", "cannot be read"),
        ("a.parquet", b"plain", "not a valid Parquet file"),
        ("a.json", b"[\n1,", r"a\.json:2: not JSON"),
        ("a.tsv", b"a" * 2 * MAX_RECORD_CHARACTERS, r"a\.tsv:1: the record has more than"),
        ("a.odt", b"PK", "unknown format"),
        ("a.docx", b"PK", "not a valid DOCX file"),
        ("a.xlsx", b"\xd0\xcf\x11\xe0", "has a password"),
        ("a.pdf", b"%PDF-1.4", "not a readable PDF"),
        ("a.xml", b"<a>\n</b>", r"a\.xml: line 2: not well-formed"),
        ("a.srt", b"Salut.", "no subtitle cue"),
        ("a.csv", b"", r"a\.csv: the source is empty"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_read_file_corrupt(corpus_factory, file_factory, name, content, message):
    with pytest.raises(UserError, match=message):
        corpus_factory(file_factory(name, content))


def test_resolve_sources_missing_file(corpus_factory, file_factory, tmp_path):
    with pytest.raises(UserError, match=r"absent\.txt: no such file"):
        corpus_factory(file_factory("a.jsonl", "{"), tmp_path / "absent.txt")


@pytest.mark.parametrize("pattern", ["", "**/*.*"])
def test_find_files_order_and_exclusions(corpus_factory, file_factory, tmp_path, caplog, pattern):
    file_factory("c/b/[2].txt", TEXTS[1])
    file_factory("c/a.jsonl", RECORDS[:1])
    file_factory("c/licenta.txt", TEXTS[2])
    for name in ("README.md", "LICENSE.txt", ".notes.txt", ".git/a.txt", "out/stripped/a.txt", "poza.jpg"):
        file_factory(f"c/{name}", "Acest rând nu face parte din corpus.")
    file_factory("c/out/manifest.json", '{"corpusgen": "0.1.0"}')
    prepared = corpus_factory(tmp_path / "c" / pattern)
    assert [(row["doc_id"], row["clean"]) for row in prepared.rows] == list(
        zip(["d0", "c/b/[2].txt#1", "c/licenta.txt#1"], TEXTS, strict=True)
    )
    assert prepared.corpus.statistics.sources[0].skipped_files == 1
    assert "poza.jpg" in caplog.text


def test_read_url_redacts_credentials(corpus_factory, file_factory, tmp_path):
    file_factory("a.jsonl.gz", gzip.compress(JSONL.encode()))
    file_factory("bad.jsonl", "{")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://ana:secret@127.0.0.1:{server.server_port}/{{}}?token=secret".format
        try:
            prepared = corpus_factory(url("a.jsonl.gz"))
            for name in ("bad.jsonl", "absent.jsonl"):
                with pytest.raises(UserError, match=re.escape(name)) as error:
                    corpus_factory(url(name))
                assert "secret" not in str(error.value)
        finally:
            server.shutdown()
    assert prepared.texts == TEXTS
    assert "secret" not in str(prepared.rows) + prepared.corpus.statistics.model_dump_json()


def test_read_real_samples(corpus_factory, real_data):
    for name, min_row_count in {"*.conllu.gz": 720, "*.csv": 400, "*.md": 300, "*.mdx": 70, "*.xml": 550}.items():
        [path] = (real_data / "samples").glob(name)
        assert len(corpus_factory(path, gate=False).rows) >= min_row_count, name


@pytest.mark.parametrize("preceding_count", [150, 9000])
@pytest.mark.parametrize("early", [{}, {"doc_id": None}, {"doc": "a"}], ids=str)
def test_read_jsonl_late_document_id(corpus_factory, file_factory, preceding_count, early):
    rows = corpus_factory(
        file_factory("a.jsonl", [{"text": "Plouă de ieri în tot orașul."} | early] * preceding_count + RECORDS)
    ).rows
    assert [row["doc_id"] for row in rows[1:]] == ["d0", "d1", "d2"]


@pytest.mark.parametrize(
    ("preceding_count", "message"), [(150, ':1: the record has no "noisy"'), (9000, ":9001: .*pairs")]
)
def test_read_jsonl_late_noisy_column(corpus_factory, file_factory, preceding_count, message):
    records = [{"text": "Plouă de ieri în tot orașul."}] * preceding_count + [
        {"text": "Vin acasă.", "noisy": "vin acasa"}
    ]
    with pytest.raises(UserError, match=message):
        corpus_factory(file_factory("a.jsonl", records))


def test_read_jsonl_pandas_missing_values(corpus_factory, file_factory):
    nan = float("nan")
    records = [{"doc_id": key, "text": text} for key, text in zip([7, 7.0, nan, 8.0], [*TEXTS, nan], strict=True)]
    prepared = corpus_factory(file_factory("a.jsonl", records))
    assert ([row["doc_id"] for row in prepared.rows], prepared.drops) == (["7", "7", "a#1"], {"empty": 1})
    pairs = [{"text": TEXTS[0], "noisy": TEXTS[0].replace("ă", "a")}, {"text": TEXTS[2], "noisy": None}]
    assert corpus_factory(file_factory("b.jsonl", pairs)).drops == {"empty": 1}


@pytest.fixture(params=["jsonl", "parquet"])
def typed_table_factory(request, file_factory, tmp_path):
    def write_records(records):
        if request.param == "jsonl":
            return file_factory("a.jsonl", records)
        pq.write_table(pa.Table.from_pylist(records), tmp_path / "a.parquet")
        return tmp_path / "a.parquet"

    return write_records


def test_select_columns_dotted_name(corpus_factory, typed_table_factory):
    path = typed_table_factory(
        [{"meta": {"page": {"id": r["doc_id"]}}, "pair": {"en": "No.", "ro": r["text"]}} for r in RECORDS]
    )
    rows = corpus_factory({"path": path, "text_column": "pair.ro", "document_column": "meta.page.id"}).rows
    assert [{"doc_id": row["doc_id"], "text": row["clean"]} for row in rows] == RECORDS


@pytest.mark.parametrize(
    ("bodies", "name"), [([TEXTS[0], None], "corp"), ([TEXTS], "corp"), ([{"ro": TEXTS[0]}], "corp.ro")], ids=str
)
def test_select_columns_title_with_non_string_body(corpus_factory, typed_table_factory, bodies, name):
    with pytest.raises(UserError, match=f'cannot determine the text column.*"{name}"'):
        corpus_factory(typed_table_factory([{"titlu": "Știri de ieri", "corp": body} for body in bodies]))


def test_select_columns_object_document_id(corpus_factory, typed_table_factory):
    path = typed_table_factory([{"doc_id": {"oid": "a"}, "text": TEXTS[0]}])
    with pytest.raises(UserError, match="the document column holds dict"):
        corpus_factory(path)
    assert corpus_factory({"path": path, "document_column": "doc_id.oid"}).rows[0]["doc_id"] == "a"


def test_find_files_question_mark_in_name(corpus_factory, file_factory):
    assert corpus_factory(file_factory("de ce?/Ce faci?.txt", TEXTS[0]).parent).texts == TEXTS[:1]


def test_read_markdown_indented_prose_and_code(corpus_factory, file_factory):
    markdown = f"# Ana are mere.\n\n\t{TEXTS[0]}\n\n    tara = mare(2)\n\n    — Vii *mâine*\n    la noi?\n"
    assert corpus_factory(file_factory("a.md", markdown)).texts == ["Ana are mere.", TEXTS[0], "— Vii mâine la noi?"]


def test_read_tsv_unquoted_multirow_speech(corpus_factory, file_factory):
    texts = ['"Vino aici, te rog.', 'Am să îți spun ceva."', '"Bună ziua."']
    rows = corpus_factory(
        file_factory("a.tsv", "doc\ttext\n" + "".join(f"{index}\t{text}\n" for index, text in enumerate(texts)))
    ).rows
    assert [(row["doc_id"], row["clean"]) for row in rows] == list(zip("012", texts, strict=True))


def test_read_csv_sentence_is_not_header(corpus_factory, file_factory):
    texts = ["Ana are mere.", "Text, imagine și sunet."]
    assert corpus_factory(file_factory("a.csv", "\n".join(["text", *texts]))).texts == texts
    with pytest.raises(UserError, match=r'the columns are "fraza"$'):
        corpus_factory(file_factory("a.csv", "\n".join(["fraza", *texts])))
