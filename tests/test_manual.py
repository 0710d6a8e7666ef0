"""Checks that the manual's examples run and that its generated pages are current."""

import json
import re
import shlex

import jsonschema
import pytest
import yaml

from benchmarks.quality.faults import write_recipe
from corpusgen.builder.build import build
from corpusgen.builder.recipe import list_bundled_recipes, load_recipe
from corpusgen.dataset.loading import open_dataset
from corpusgen.resources import RECIPES_DIRECTORY
from corpusgen.transforms.registry import STEPS
from scripts.recipe_docs import build_schema, render_pages, render_reference

ROOT = RECIPES_DIRECTORY.parent


def find_code_blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```$", (ROOT / page).read_text(encoding="utf-8"))


@pytest.mark.parametrize("page", ["README.md", "docs/noise.md"])
def test_manual_examples_run(page, corpusgen, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lines = [line for block in find_code_blocks(page, "sh") for line in block.splitlines()]
    # The README's OCR build is the main job, which .ci/run and tests/builder run. tests/dataset builds standard.
    commands = [
        line for line in lines if line.startswith("corpusgen ") and not re.search("ocr_heavy|network|standard", line)
    ]
    assert commands or find_code_blocks(page, "python")
    (tmp_path / "my_corpus.txt").write_text(
        "\n".join(json.loads(line)["text"] for line in (ROOT / "fixtures/corpus/news.jsonl").read_bytes().splitlines()),
        encoding="utf-8",
    )
    for command in commands:
        options = ["--timing-seconds=0"] if command.startswith("corpusgen evaluate") else []
        result = corpusgen(*shlex.split(command, comments=True)[1:], *options)
        assert result.returncode == 0, result.stderr
    for block in find_code_blocks(page, "python"):
        exec(block, {"__name__": __name__})


def test_example_step_builds_after_registration(tmp_path, monkeypatch):
    _, source = find_code_blocks("docs/writing-a-step.md", "python")
    (tmp_path / "chat_spelling.py").write_text(source, encoding="utf-8")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setitem(STEPS, "chat_spelling", "chat_spelling:ChatSpelling")
    recipe = write_recipe(tmp_path / "chat.yaml", limit=60, configs={"chat": [{"chat_spelling": {"rate": 1}}]})

    build(load_recipe(recipe), tmp_path / "out", workers=1, baselines=False)
    rows = open_dataset(tmp_path / "out").read("chat", "train").to_pylist()
    assert {(row["input"][edit["start"]], edit["step"]) for row in rows for edit in row["edits"]} == {
        ("k", "chat_spelling")
    }
    assert "| `rate` | `0.5` | The share of c's replaced. |" in render_reference()
    jsonschema.validate(json.loads(recipe.read_bytes()), build_schema())


def test_example_recipe_is_valid(tmp_path):
    [text] = find_code_blocks("docs/recipes.md", "yaml")
    (tmp_path / "example.yaml").write_text(text, encoding="utf-8")
    assert list(load_recipe(tmp_path / "example.yaml").configs) == [
        "stripped",
        "hurried",
        "varied",
        "typos_0.02",
        "typos_0.1",
    ]
    jsonschema.validate(yaml.safe_load(text), build_schema())


def test_schema_accepts_bundled_recipes_and_rejects_unknown_key():
    validator = jsonschema.Draft202012Validator(build_schema())
    for name in list_bundled_recipes():
        validator.validate(yaml.safe_load((RECIPES_DIRECTORY / f"{name}.yaml").read_bytes()))
    assert not validator.is_valid({"sources": ["a.txt"], "configs": {"a": [{"typos": {"cerr": 0.1}}]}})


def test_generated_pages_are_current():
    assert [path.name for path, text in render_pages().items() if path.read_text(encoding="utf-8") != text] == [], (
        "run make docs"
    )


def test_manual_links_resolve():
    for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        prose = re.sub(r"(?s)```.*?```|`[^`]*`", "", page.read_text(encoding="utf-8"))
        for target in re.findall(r"\]\((?!https?:)([^)#]+)", prose):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"
