import re
import shlex
from pathlib import Path

import yaml
from PIL import Image

from corpusgen import Pipeline

MANUAL = (Path(__file__).parents[2] / "docs" / "ocr.md").read_text(encoding="utf-8")


def extract_examples(language):
    return re.findall(f"```{language}\n(.*?)```", MANUAL, re.DOTALL)


def test_manual_recipe_runs():
    [recipe] = extract_examples("yaml")
    for steps in yaml.safe_load(recipe)["configs"].values():
        row = Pipeline(steps)("Când se lasă seara, bătrânul își aprinde pipa și povestește despre tinerețea lui.")
        assert row.input != row.clean


def test_manual_python_example_runs(capsys):
    [code] = extract_examples("python")
    exec(code, {})
    noisy, target = capsys.readouterr().out.splitlines()
    assert len(noisy) == len(target) > 30


def test_manual_commands_run(corpusgen, tmp_path):
    (tmp_path / "pairs.jsonl").write_text('{"clean": "iarna", "noisy": "iama"}\n')
    for command in extract_examples("console"):
        result = corpusgen(*shlex.split(command)[1:], cwd=tmp_path)
        assert result.returncode == 0, result.stderr
    with Image.open(tmp_path / "sheet.png") as sheet:
        assert sheet.height > 200
    assert (
        Pipeline([{"ocr_channel": {"model": tmp_path / "channel.json"}}]).prepare()[0]["fitted_to"]["characters"] == 5
    )
