import json
import re
import subprocess
import sys
from dataclasses import replace
from importlib.resources import files

import pytest
from fontTools.ttLib import TTFont

from corpusgen import Pipeline, UserError
from corpusgen.arrays.texts import Texts
from corpusgen.ocr import rate_control, recognition
from corpusgen.ocr.engine import OcrEngine, find_engine
from corpusgen.ocr.error_budget import count_errors
from corpusgen.testing import check_transform
from corpusgen.transforms import Ocr, Tally
from tests.rules import assert_protection_preserved, assert_valid_row

FONTS = files("matplotlib") / "mpl-data" / "fonts" / "ttf"
TEXT = "Fata de peste drum și-a pierdut cheile în grădină, după ploaie."


def run_step(step, texts, **options):
    tally = Tally()
    table = Pipeline([step], **options).batch(texts, tally=tally)
    return table.to_pylist(), tally.report()[0]


@pytest.fixture
def recognized_lines(monkeypatch):
    """A list that records every line passed to `recognize_lines`."""
    lines = []
    monkeypatch.setattr(
        rate_control,
        "recognize_lines",
        lambda engine, call_lines: lines.extend(call_lines) or recognition.recognize_lines(engine, call_lines),
    )
    return lines


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("CORPUSGEN_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def test_ocr_meets_rate_across_rows(sentences):
    rows, line = run_step(Ocr(cer=0.1), sentences[::10])
    rates = [count_errors(row["clean"], row["input"]) / len(row["clean"]) for row in rows if len(row["clean"]) >= 40]
    assert line["realised"] == pytest.approx(0.1, rel=0.12)
    assert max(rates) < 0.4
    assert rates.count(0) < 0.15 * len(rates)
    assert not any("  " in row["input"] or row["input"] != row["input"].strip() for row in rows)
    for row in rows:
        assert_valid_row(row)


def test_ocr_words_are_original_or_engine_output(sentences, recognized_lines):
    rows, _ = run_step(Ocr(), sentences[:12], protect=None)
    engine_words = " ".join(recognition.recognize_lines(find_engine(), recognized_lines)).split()
    new = [word for row in rows for word in row["input"].split() if word not in row["clean"].split()]
    assert len(new) > 20
    assert set(new) <= set(engine_words)


def test_ocr_passes_check_transform(sentences):
    check_transform(Ocr(), sentences[:8])


def test_ocr_preserves_invariants_and_whitespace_on_edge_cases(cases):
    texts = [case["text"] for case in cases("awkward.jsonl") + cases("spans.jsonl")]
    unmodified = Pipeline().batch(texts).to_pylist()
    for row, before in zip(run_step(Ocr(cer=0.3), texts)[0], unmodified, strict=True):
        assert_valid_row(row)
        assert_protection_preserved(row, before)
        unsupported = [[c for c in row[name] if c not in find_engine().alphabet] for name in ("input", "clean")]
        assert unsupported[0] == unsupported[1]


def test_ocr_zero_rate_changes_nothing(sentences, recognized_lines):
    assert all(row["input"] == row["clean"] for row in run_step(Ocr(cer=0), sentences)[0])
    assert not recognized_lines


def test_ocr_skips_frozen_spans_and_unsampled_rows(recognized_lines):
    run_step(Ocr(), ["Scrie la ana@exemplu.ro sau vezi https://exemplu.ro/știri pentru detalii."])
    assert recognized_lines
    assert not any("exemplu" in line.text for line in recognized_lines)
    recognized_lines.clear()
    run_step(Ocr(p=0), [TEXT])
    assert not recognized_lines


def test_ocr_handles_very_short_and_long_rows(sentences):
    long = " ".join(sentences)[:5000]
    rows, _ = run_step(Ocr(), [long, *"aăș.I7e-țxo"])
    assert 0.03 < count_errors(long, rows[0]["input"]) / 5000 < 0.25
    for row in rows:
        assert row["input"]
        assert_valid_row(row)


def test_ocr_style_is_constant_per_document(recognized_lines):
    texts = [f"rândul {number}" for number in range(18)]
    Pipeline([Ocr()]).batch(texts, doc_id=[str(number % 6) for number in range(18)])
    styles = {(int(line.text.split()[1]) % 6, line.font.name, line.size, line.profile) for line in recognized_lines}
    assert len(styles) == 6
    assert len({style[1:] for style in styles}) > 3


@pytest.mark.parametrize("outlier", ["", "x" * 70])
def test_ocr_retries_outlier_at_lower_severity(monkeypatch, outlier):
    severities = []

    def corrupt_first_result(engine, lines):
        severities.append(lines[0].severity)
        return [outlier] if len(severities) == 1 else recognition.recognize_lines(engine, lines)

    monkeypatch.setattr(rate_control, "recognize_lines", corrupt_first_result)
    [row], line = run_step(Ocr(), [TEXT])
    assert severities[1] < severities[0]
    assert line["counts"]["lines_retried_gently"] == 1
    assert count_errors(TEXT, row["input"]) < 20


@pytest.mark.parametrize(
    ("ocr_output", "target"),
    [
        ("tara şi fata mamei", "țară și fața mamei"),
        ("țarăsi faţa rnamei", "țarăși fața rnamei"),
        ("ta ra gi fta mămei", "ța ră gi fța mamei"),
        ("„Tară șî fața manei.", "„Țară și fața manei."),
    ],
)
def test_ocr_targets_after_insertions_deletions_merges_and_splits(monkeypatch, ocr_output, target):
    monkeypatch.setattr(rate_control, "recognize_lines", lambda engine, lines: [ocr_output])
    monkeypatch.setattr(
        rate_control, "sample_error_budgets", lambda batch, random, cer: batch.count_unfrozen_characters() * 1.0
    )
    row = Pipeline([Ocr()], protect=None)("țară și fața mamei")
    assert (row.input, row.target) == (ocr_output, target)


def test_ocr_warm_cache_reproduces_rows_without_engine(sentences, empty_cache, monkeypatch):
    texts = [*sentences[:10], "汉字", "Ion Popescu"]
    first = run_step(Ocr(), texts)
    monkeypatch.setattr(OcrEngine, "recognize_images", lambda *_: pytest.fail("the engine was called"))
    assert run_step(Ocr(), texts) == first
    tally = Tally()
    assert [Pipeline([Ocr()]).batch([text], tally=tally).to_pylist()[0] for text in texts] == first[0]
    assert tally.report() == [first[1]]


def test_ocr_output_is_independent_of_other_lines(sentences, recognized_lines):
    run_step(Ocr(), sentences[:12])
    engine = find_engine()
    assert (
        engine.recognize_images([line.render_image() for line in recognized_lines[::-2]])
        == recognition.recognize_lines(engine, recognized_lines)[::-2]
    )


def test_cache_key_includes_engine_and_language_data(recognized_lines):
    run_step(Ocr(), [TEXT])
    engine = find_engine()
    assert recognition.is_cached(engine, recognized_lines)
    assert not recognition.is_cached(replace(engine, version="9.9"), recognized_lines)
    assert not recognition.is_cached(replace(engine, language_digest="0"), recognized_lines)


def test_corrupt_cache_raises_user_error(empty_cache):
    (empty_cache / "ocr").mkdir(parents=True)
    (empty_cache / "ocr" / "readings-1.sqlite").write_text("not a database" * 100)
    with pytest.raises(UserError, match=r"readings-1\.sqlite.*delete that file"):
        run_step(Ocr(), [TEXT])


def test_custom_font_calibrates_once_and_skips_missing_glyphs(tmp_path, empty_cache, capsys, recognized_lines):
    font = TTFont(FONTS / "DejaVuSerif-Bold.ttf")
    for table in font["cmap"].tables:
        table.cmap.pop(ord("7"), None)
    font.save(tmp_path / "custom.ttf")
    step = Ocr(cer=0.2, profile="scan", fonts=tmp_path / "custom.ttf")

    dependencies = step.prepare()
    assert "Calibrating" in capsys.readouterr().err
    assert step.prepare() == dependencies
    assert not capsys.readouterr().err
    assert dependencies["tesseract"] == find_engine().version
    assert [font["name"] for font in dependencies["fonts"]] == ["custom.ttf"]
    assert str(tmp_path) not in json.dumps([dependencies, Pipeline([step]).serialize_steps()])

    [row], _ = run_step(step, [f"{TEXT} 777 {TEXT}"])
    assert "777" in row["input"] != row["clean"]
    assert {(line.font.name, "7" in line.text) for line in recognized_lines} == {("custom.ttf", False)}


@pytest.mark.parametrize(
    ("file", "message"),
    [
        ("STIXGeneral.ttf", "the font STIXGeneral.ttf lacks ș, ț, Ș, Ț;"),
        ("LICENSE_STIX", "LICENSE_STIX is not a TrueType"),
    ],
)
def test_unusable_font_raises_user_error(file, message):
    with pytest.raises(UserError, match=re.escape(message)):
        Ocr(fonts=[FONTS / file]).prepare()


@pytest.mark.parametrize(
    "options", [{"cer": 0.5}, {"cer": "0.1"}, {"profile": "xerox"}, {"profile": []}, {"fonts": "no.ttf"}]
)
def test_ocr_invalid_parameters_raise_user_error(options):
    with pytest.raises(UserError):
        Ocr(**options)


def test_contact_sheet_height_grows_with_rows():
    def draw_sheet(*texts):
        batch = Pipeline().create_batch(Texts.from_strings(texts))
        return Ocr().draw_contact_sheet(batch, batch.create_random(0))

    assert draw_sheet().height < draw_sheet(TEXT).height < draw_sheet(TEXT, "Încă un rând de citit.").height
    assert draw_sheet(TEXT).getextrema() == (0, 255)


def test_step_import_loads_no_imaging_library():
    code = "import sys, corpusgen.transforms.ocr, corpusgen.transforms.ocr_channel; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert {"PIL", "pytesseract", "matplotlib"}.isdisjoint(loaded)
