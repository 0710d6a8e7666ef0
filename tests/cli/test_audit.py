import json

import pytest
from typer.testing import CliRunner

import corpusgen
from corpusgen.cli.main import app
from corpusgen.errors import UserError

LONG_ROW = "Guvernul a aprobat ieri un nou plan de sprijin pentru fermierii din sud"
ROWS = ["Când ţipă?", "Când țipă?", "Cînd vii?", "Dupa\x1b[31m ploaie", f"{LONG_ROW}.", f"{LONG_ROW} iar."]


@pytest.fixture
def source(tmp_path):
    (path := tmp_path / "a.txt").write_text("\n\n".join(ROWS), encoding="utf-8")
    return path


def run_audit(*arguments):
    return CliRunner().invoke(app, ["audit", *map(str, arguments)], catch_exceptions=False).stdout


def test_audit_json_report(source):
    assert json.loads(run_audit(source, "--json")) == {
        "rows": 6,
        "characters": sum(map(len, ROWS)),
        "passed_rows": 4,
        "passed_characters": sum(map(len, ROWS[:2] + ROWS[4:])),
        "marks_per_100_letters": pytest.approx(700 / sum(map(str.isalpha, "".join(ROWS)))),
        "cedilla_share": 0.5,
        "old_spelling_share": pytest.approx(1 / 3),
        "spelling": "mixed",
        "duplicates": 1,
        "near_duplicates": 1,
        "drops": {"mojibake": 1, "old_spelling": 1, "duplicate": 1},
        "examples": {"mojibake": [ROWS[3]], "old_spelling": [ROWS[2]], "duplicate": [ROWS[1]]},
    }


def test_audit_escapes_control_characters(source):
    output = run_audit(source)
    assert "dropped as mojibake: 1\n  Dupa\\x1b[31m ploaie" in output
    assert "\x1b" not in output


def test_audit_all_rows_dropped(source):
    source.write_text("12\n13\n", encoding="utf-8")
    result = json.loads(run_audit(source, "--json"))
    assert (result["passed_rows"], result["marks_per_100_letters"], result["spelling"]) == (0, None, "unknown")


def test_audit_dropped_path_must_be_new(source, tmp_path):
    run_audit(source, "--dropped", dropped := tmp_path / "dropped.jsonl")
    assert len(dropped.read_bytes().splitlines()) == 3
    with pytest.raises(UserError, match="exists"):
        run_audit(source, "--dropped", source)


def test_audit_invalid_encoding(source):
    with pytest.raises(UserError, match='unknown encoding "utf-9"'):
        run_audit(source, "--encoding", "utf-9")


def test_audit_source_flags_override_detection(tmp_path):
    (path := tmp_path / "export.dat").write_bytes("nr,mesaj\n1,Mâine plecăm la ţară.\n".encode("cp1250"))
    report = json.loads(run_audit(path, "--json", "--format", "csv", "--encoding", "cp1250", "--text-column", "mesaj"))
    assert (report["passed_rows"], report["cedilla_share"]) == (1, 1.0)


@pytest.mark.parametrize(
    ("arguments", "message"), [({"limit": 0}, "invalid limit 0"), ({"source": 3}, "invalid source 3")]
)
def test_audit_function_rejects_invalid_arguments(source, arguments, message):
    with pytest.raises(UserError, match=message):
        corpusgen.audit(**{"source": source} | arguments)
