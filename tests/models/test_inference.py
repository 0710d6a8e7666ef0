import io
import sys
from types import SimpleNamespace

import numpy as np
import pytest

from corpusgen import UserError, restore
from corpusgen.arrays.texts import Texts
from corpusgen.models.documents.restorer import Change
from corpusgen.models.guard import SpanGuard
from corpusgen.protect.protection import Protection

STRIP_MARKS = str.maketrans("ăâîșț", "aaist")


def create_replacing_restorer(**replacements):
    """Return a restorer without probabilities that replaces whole words."""

    def restore_words(texts):
        rows = [" ".join(replacements.get(word, word) for word in row.split(" ")) for row in texts.to_list()]
        return Texts.from_strings(rows)

    return SimpleNamespace(name="words", restore=restore_words)


def create_scoring_restorer(**log_odds):
    """Return a restorer whose log odds for a mark on each letter are `log_odds`, and -20 for other letters."""

    def compute_scores(texts, positions):
        scores = np.full((len(positions), 4), [0, 0, -50, -50], dtype=np.float32)
        scores[:, 1] = [log_odds.get(chr(code), -20) for code in texts.codes[positions]]
        return scores

    return SimpleNamespace(name="scores", restore=None, compute_scores=compute_scores)


@pytest.mark.usefixtures("reference")
class TestReferenceModel:
    def test_restore_string_and_list(self):
        assert restore("Maine plecam.") == "Mâine plecăm."
        assert restore(iter(["Maine plecam.", "", "Si azi."])) == ["Mâine plecăm.", "", "Și azi."]

    def test_restore_case_file(self, cases, tmp_path):
        expected_count = restored_count = 0
        for case in cases("restore.jsonl"):
            (path := tmp_path / case["file_name"]).write_text(case["input"], encoding="utf-8")
            output = restore(path, wrapped="--wrapped" in case["options"])
            for before, after, expected in zip(case["input"], output, case["expected"], strict=True):
                assert after in (before, expected), output
                expected_count += before != expected
                restored_count += before != after
        assert restored_count >= 0.9 * expected_count

    @pytest.mark.parametrize(
        "text",
        [
            "Ai %d mesaje în {casuta} și &nbsp; la #tara.",
            "Știm că \\(a \\in A\\) și că $\\partial f$ există, după \\cite{stan}.",
            "Doctorul Țârlea și domnul Ațos au citit despre troțkiști în Sánchez.",
            "Celulele crescute in vitro și in situ sunt made in China.",
            "Nuri Şahin a jucat la Eskişehir și la Guimarães.",
            "Pe atunci realizam că Tara Reid nu știa.",
        ],
    )
    def test_restore_leaves_correct_text(self, text):
        assert restore(text) == text

    def test_restore_unmarked_text_equals_fix_marks(self, sentences):
        text = "\n".join(sentences[:60]).lower().translate(STRIP_MARKS)
        assert restore(text) == restore(text, fix_marks=True) != text

    def test_restore_fixes_substitutes_and_missing_marks(self):
        assert restore("Ştim cã în ţarã plouă dupa ora două.") == "Știm că în țară plouă după ora două."

    def test_fix_marks_removes_wrong_mark(self):
        text = "El eșțe acasă și doarme."
        assert (restore(text), restore(text, fix_marks=True)) == (text, "El este acasă și doarme.")

    def test_command_restores_file_and_standard_input(self, in_process_cli, tmp_path, monkeypatch):
        (tmp_path / "a.txt").write_text("Maine mergem\nin oras.", encoding="utf-8")
        assert in_process_cli("restore", tmp_path / "a.txt", "--wrapped").stdout == "Mâine mergem\nîn oraș."
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"---\nslug: tara-mea\n---\nTara mea.\n")))
        assert in_process_cli("restore").stdout == "---\nslug: tara-mea\n---\nȚara mea.\n"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("ma vine", "mă vine"),
        ("ma vine în grădină", "ma vine în grădină"),
        ("în grădină\nma vine", "în grădină\nma vine"),
        ("în grădină\nma ma vine", "în grădină\nmă mă vine"),
        ("sol în grădină", "șol în grădină"),
    ],
)
def test_policy_needs_higher_odds_in_marked_passage(text, expected):
    assert restore(text, create_scoring_restorer(a=3, s=15, ă=20, î=20)) == expected


def test_policy_without_probabilities_uses_lexicon():
    model = create_replacing_restorer(dupa="după", casa="casă", țara="tara", ţel="tel")
    assert restore("țara în casa dupa ţel", model) == "țara în casa după țel"
    assert restore("casa dupa", model) == "casă după"
    assert restore("țara în casa", model, fix_marks=True) == "tara în casă"


def test_min_confidence_skips_low_confidence_word():
    model = create_scoring_restorer(a=1, s=6)
    assert [restore("sa sol", model, min_confidence=value) for value in (0.7, 0.9, 0.999)] == [
        "șă șol",
        "sa șol",
        "sa sol",
    ]


def test_terms_from_list_file_and_guard(tmp_path):
    model = create_scoring_restorer(s=9)
    (tmp_path / "terms.txt").write_bytes(b"\xef\xbb\xbfsol\r\n\r\nsub sol \r\n")
    assert restore("sol sur", model, terms=["sol"]) == "sol șur"
    assert restore("sub sol sur", model, terms=tmp_path / "terms.txt") == "sub sol șur"
    assert restore("sol sur", SpanGuard(model, Protection(terms=["sur"]))) == "șol sur"


def test_diff_locates_each_word():
    changes = restore("un\r\no *si* e\rsi", create_replacing_restorer(si="și"), format="markdown", diff=True)
    assert changes == [Change("text", 2, 4, "si", "și", None), Change("text", 3, 1, "si", "și", None)]


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        ([b"si"], {}, "got bytes"),
        ([["si", None]], {}, "NoneType"),
        (["si"], {"format": "markdwn"}, 'did you mean "markdown"'),
        (["si"], {"min_confidence": 90}, "between 0 and 1, got 90"),
        (["si"], {"min_confidence": 0.9}, "echo does not"),
        (["si"], {"terms": "sol"}, "list of strings"),
        (["si"], {"terms": [" "]}, "cannot be empty"),
        (["si"], {"output_directory": "out"}, "needs files"),
        (['{"tara": "si"}'], {}, "text is JSON"),
    ],
)
def test_restore_invalid_arguments(arguments, options, message):
    with pytest.raises(UserError, match=message):
        restore(*arguments, "echo", **options)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.json", b"{}", "is JSON"),
        ("a.YML", b"a: b", "is YAML"),
        ("a.po", b"", "PO catalog"),
        ("a.py", b"tara = 1", "source code"),
        ("a.docx", b"PK\x03\x04\xff", "DOCX"),
        ("a.txt", b"%PDF-1.7\n\xff", "PDF"),
        ("a.txt", "tara".encode("utf-16"), "UTF-16"),
        ("a", b'# note\nmsgid "tara"\n', "PO catalog"),
        ("a", b"#!/bin/sh\necho tara\n", "source code"),
        ("a", b'[\n  {"tara": 1}]', "is JSON"),
        ("a", b"tara: da\noras:\n  - nume: Iasi\n    judet: Iasi\n", "is YAML"),
        ("a.xml", b"<p>\n<b></p>", "a.xml: line 2"),
    ],
)
def test_command_rejects_unsafe_format(in_process_cli, tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    result = in_process_cli("restore", tmp_path / name, "--model", "echo")
    assert (result.returncode, result.stdout) == (2, "")
    assert cause in result.stderr
    assert ("iconv" in result.stderr) == (cause == "UTF-16")


@pytest.fixture
def input_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("in/a.txt", "in/sub/a.txt", "in/b.json", "in/.git/c.txt"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("Un rand\nsi gata.\n", encoding="utf-8")
    return tmp_path / "in"


def test_command_writes_directory_and_lists_changes(in_process_cli, input_directory, tmp_path):
    result = in_process_cli("restore", "in", "--out", "out", "--diff", "--model", "lexicon")
    assert result.stdout.splitlines()[:2] == ["in/a.txt:1:4: rand -> rând", "in/a.txt:2:1: si -> și"]
    assert "skipped 1 file(s)" in result.stderr
    outputs = {str(path.relative_to(tmp_path)): path.read_text("utf-8") for path in tmp_path.glob("out/**/*.*")}
    assert outputs == dict.fromkeys(["out/a.txt", "out/sub/a.txt"], "Un rând\nși gata.\n")
    assert restore(input_directory / "a.txt", "lexicon", output_directory=tmp_path / "b.txt") == [tmp_path / "b.txt"]
    assert (
        in_process_cli("restore", "in/b.json", "--format", "text", "--model", "lexicon").stdout == outputs["out/a.txt"]
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("missing.txt", "missing.txt does not exist"),
        ("in", "need --out"),
        ("in --out in", "outside the input directory"),
        ("in --out in/sub", "outside the input directory"),
        ("in/a.txt --out in", "would overwrite the input"),
        ("in/a.txt --out link", "would overwrite the input"),
        ("in/a.txt --out in/a.txt", "would overwrite the input"),
        ("in/a.txt in/sub/a.txt --out out", "would both be written"),
        ("in/a.txt --out in/b.json", "is an existing file"),
        ("in/a.txt --terms missing.txt", "cannot read the terms file"),
        ("--out out", "needs files"),
    ],
)
def test_command_invalid_paths_change_nothing(in_process_cli, input_directory, tmp_path, arguments, message):
    (tmp_path / "link").symlink_to(input_directory)
    result = in_process_cli("restore", *arguments.split(), "--model", "lexicon")
    assert (result.returncode, result.stdout) == (2, "")
    assert message in result.stderr
    assert {path.read_text("utf-8") for path in input_directory.rglob("*.*") if path.is_file()} == {
        "Un rand\nsi gata.\n"
    }
    assert not (tmp_path / "out").exists()


def test_failed_file_leaves_no_partial_output(tmp_path):
    (tmp_path / "a.txt").write_bytes(b"Un rand.\n" * 10_000 + b"\xfe")
    with pytest.raises(UserError, match=r"a\.txt:10001"):
        restore(tmp_path / "a.txt", "echo", output_directory=tmp_path / "out")
    assert not list((tmp_path / "out").iterdir())
