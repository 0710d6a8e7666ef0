import os

from PIL import Image

TEXT = "Fața lui Ștefan e pe www.exemplu.ro/știri [bold]acum[/bold] \x1b[2J."


def test_preview_shows_configs_and_spans_with_escaped_text(corpusgen):
    result = corpusgen("preview", "clean", "--text", TEXT)
    lines = [" ".join(line.split()) for line in result.stdout.splitlines()]
    assert lines[1].startswith("spans name: Ștefan; url: www.exemplu.ro/știri")
    assert r"stripped Fata lui Stefan e pe www.exemplu.ro/știri [bold]acum[/bold] \x1b[2J." in lines
    assert "\x1b" not in result.stdout


def test_preview_uses_color_on_terminal(corpusgen):
    result = corpusgen("preview", "clean", "--text", "față", env=os.environ | {"FORCE_COLOR": "1", "TERM": "xterm"})
    assert "fa\x1b[1;33mt" in result.stdout


def test_preview_reads_source_and_writes_contact_sheet(corpusgen, tmp_path):
    result = corpusgen("preview", "ocr_heavy", "--rows", 2, "--config", "ocr_heavy", "--sheet", tmp_path / "sheet.png")
    assert [line.split()[0] for line in result.stdout.splitlines() if line[:1].isalpha()] == ["text", "ocr_heavy"] * 2
    with Image.open(tmp_path / "sheet.png") as sheet:
        assert len(sheet.convert("L").getcolors()) > 2


def test_preview_unknown_config_exits_with_suggestion(corpusgen):
    result = corpusgen("preview", "clean", "--config", "striped")
    assert (result.returncode, result.stderr) == (2, 'error: unknown config "striped"; did you mean "stripped"?\n')
