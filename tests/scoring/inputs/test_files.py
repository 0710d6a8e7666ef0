import csv
import gzip
import io
import json
import lzma
import subprocess
import sys

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from corpusgen import UserError
from corpusgen.scoring import Latency, Provenance, write_predictions
from corpusgen.scoring.inputs.gold import GoldData
from corpusgen.scoring.inputs.predictions import read_predictions

TEXTS = [" și ", "", '"Da", a zis; "nu"', "a\u2028b\fc\x85d\x1ce\tf", "NA", "007", "=1+1"]
IDS = ["007", "1e5", "12345678901234567890123456789012", "NaN", "null", "0x1f", "7"]
RECORDS = [{"id": row_id, "prediction": text} for row_id, text in zip(IDS, TEXTS, strict=True)][::-1]


def format_table(delimiter, header=("id", "prediction")):
    output = io.StringIO()
    csv.writer(output, delimiter=delimiter, lineterminator="\n").writerows([header, *map(dict.values, RECORDS)])
    return output.getvalue()


FILES = {
    "lines.txt": "\n".join(TEXTS) + "\n",
    "no extension": "\n".join(TEXTS) + "\n",
    "ids.jsonl": "".join(json.dumps(record, ensure_ascii=False) + "\n\n" for record in RECORDS),
    "strings.jsonl": "".join(json.dumps(text) + "\n" for text in TEXTS),
    "list.json": json.dumps(RECORDS, indent=1),
    "lines.json": "".join(json.dumps(record) + "\n" for record in RECORDS),
    "output.csv": format_table(",", ("id", "Output")),
    "pred.jsonl": "".join(json.dumps({"input": "x", "pred": text}) + "\n" for text in TEXTS),
    "commas.csv": format_table(","),
    "semicolons.CSV": format_table(";", ("ID", "Prediction")) + ";\n  \n",
    "bars.csv": format_table("|"),
    "title.csv": "Run 3\n\n" + format_table(","),
    "tabs.tsv": format_table("\t"),
    "one column.csv": 'prediction\n și \n\n"""Da"", a zis; ""nu"""\n' + "\n".join(TEXTS[3:]) + "\n",
}


def read_matched_texts(path):
    return read_predictions(path).file.match_rows(pa.array(IDS, pa.large_string()), len(IDS), "the split").to_pylist()


@pytest.mark.parametrize("name", FILES)
def test_read_predictions_file_variants(tmp_path, name):
    for newline in ("\n", "\r\n", "\r"):
        for encoding in ("utf-8", "utf-8-sig"):
            for text in (FILES[name], FILES[name].rstrip("\n")):
                (tmp_path / name).write_text(text, encoding, newline=newline)
                assert read_matched_texts(tmp_path / name) == TEXTS
    for extension, compress in (("gz", gzip.compress), ("xz", lzma.compress)):
        (tmp_path / f"{name}.{extension}").write_bytes(compress(FILES[name].encode()))
        assert read_matched_texts(tmp_path / f"{name}.{extension}") == TEXTS


@pytest.mark.parametrize(
    "texts", [['"Da", a zis.', "nu"], ['"Bună ziua."', "nu"], ['"Vino, te rog.', 'Acum."'], ['"Da, vin."', 'un "nu"']]
)
def test_read_predictions_tsv_quoting(tmp_path, texts):
    rows, path = [("id", "prediction"), *zip(IDS, texts, strict=False)], tmp_path / "p.tsv"
    path.write_text("".join("\t".join(row) + "\n" for row in rows), encoding="utf-8")
    assert read_matched_texts(path)[:2] == texts
    for quoting in (csv.QUOTE_MINIMAL, csv.QUOTE_ALL):
        with path.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file, delimiter="\t", quoting=quoting).writerows(rows)
        assert read_matched_texts(path)[:2] == texts


@pytest.mark.parametrize("null", ["null", "NaN"])
def test_match_rows_absent_id_or_null(tmp_path, null):
    (tmp_path / "p.jsonl").write_text('{"id": 7, "prediction": "a"}\n{"id": "007", "prediction": ' + null + "}")
    assert read_matched_texts(tmp_path / "p.jsonl") == [None] * 6 + ["a"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("p.txt", "a\nb\n", "p.txt has 2 rows and the split has 7"),
        ("p.txt", "a\n" * 7 + "\n", "has 8 rows.*remove the blank lines"),
        ("p.txt", "", "has no rows"),
        ("p.txt", "și".encode("utf-16"), "save it as UTF-8"),
        ("p.txt.gz", gzip.compress(b"a\n" * 7)[:-9], "cannot be read"),
        ("p.csv", "id,prediction\n7,a\n007,b\n7,c\n", r'p.csv:4: the id "7" is already at .*p.csv:2'),
        ("p.csv", "id,prediction\n7,a\n1.23457E+31,b\n", r'p.csv:3: the id "1.23457E\+31" is not in the split'),
        ("p.csv", "id,prediction\n7,a\n,b\n", "p.csv:3: no id"),
        ("p.csv", "id,prediction\n7,da, nu\n", "p.csv:2: the row has 3 fields and the header 2"),
        ("p.csv", 'id,prediction\n7,"Da" a zis\n', "p.csv:2:.*in quotes"),
        ("p.csv", 'id,prediction\n7,"Da\n007,nu\n', "p.csv:2:.*in quotes"),
        ("p.csv", "id,text,mine\n7,a,ă\n", 'no column "prediction".*"mine".*--column'),
        ("p.csv", "id,input\n7,a\n", 'no column "prediction"'),
        ("p.jsonl", '{"text": "a"}\n{"text": "a", "prediction": "ă"}', "p.jsonl:2: .*use one name"),
        ("p.jsonl", '{"text": "a", "prediction": "ă"}\n{"text": "a"}', 'p.jsonl:2: no column "prediction"'),
        ("p.csv", "id ,prediction\n7,a\n", "remove the spaces"),
        ("p.csv", "id, prediction\n7, a\n", "remove the spaces"),
        ("p.csv", "prediction,Prediction\na,b\n", "two columns"),
        ("p.jsonl", '"a"\n{"prediction": "b"\n', "p.jsonl:2: not JSON"),
        ("p.jsonl", '{"prediction": ["a"]}', "p.jsonl:1: expected a string"),
        ("p.jsonl", '{"id": "7", "prediction": "a"}\n{"prediction": "a"}', "p.jsonl:2: no id"),
        ("p.jsonl", '"\\ud800"', "cannot be read"),
        ("p.json", '{\n"7": "a"\n}', "a list of rows"),
        ("p.parquet", "PAR1", "cannot be read"),
    ],
)
def test_read_predictions_invalid_file(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    with pytest.raises(UserError, match=message):
        read_matched_texts(tmp_path / name)


def test_read_text_file_imports_no_unneeded_library(tmp_path):
    for name in ("ids.jsonl", "commas.csv", "lines.txt"):
        (tmp_path / name).write_text(FILES[name], encoding="utf-8")
    program = """
import pathlib, sys
from corpusgen.scoring.inputs.row_matching import read_text_file
for path in pathlib.Path(sys.argv[1]).iterdir():
    read_text_file(path, ["prediction"])
print({"fsspec", "pandas", "polars", "pyarrow.parquet", "corpusgen.markup"} & {*sys.modules})
"""
    assert subprocess.check_output([sys.executable, "-c", program, tmp_path], text=True) == "set()\n"


def test_write_predictions_round_trip(tmp_path):
    provenance = Provenance(model="m", digest="d", config="c", split="test", latency=Latency(p50_ms=1.5, setting="CPU"))
    write_predictions(tmp_path / "new" / "p.parquet", IDS[::-1], [None, *TEXTS[-2::-1]], provenance)
    (path,) = (tmp_path / "new").iterdir()
    assert read_matched_texts(path) == [*TEXTS[:-1], None]
    assert (read_predictions(path).provenance, read_predictions(path).name) == (provenance, "m")


def test_read_predictions_format_versions(tmp_path):
    def read_version(version):
        record = {
            "format": version,
            "model": "m",
            "digest": "d",
            "config": "c",
            "split": "test",
            "latency": {"p50_ms": 2},
        }
        table = pa.Table.from_pylist(RECORDS, metadata={"corpusgen.predictions": json.dumps(record)})
        pq.write_table(table, tmp_path / "p.parquet")
        return read_predictions(tmp_path / "p.parquet")

    assert read_version(1).provenance.latency.p50_ms == 2
    with pytest.raises(UserError, match="newer corpusgen"):
        read_version(2)


def test_gold_digest_independent_of_file_format(tmp_path):
    def compute_digest(name, content):
        (tmp_path / name).write_bytes(content.encode())
        return GoldData.from_files(tmp_path / name).digest

    assert (
        compute_digest("a.txt", "și\nel\n")
        == compute_digest("b.txt", "\ufeffs\u0326i\r\nel")
        == compute_digest("c.csv", "target\nși\nel")
    )
    assert compute_digest("a.txt", "și\nel\n") != compute_digest("d.txt", "șie\nl\n")
