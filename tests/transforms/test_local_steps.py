import sys

import pytest
import yaml

from corpusgen import Pipeline, UserError, build
from corpusgen.builder.recipe import load_recipe
from corpusgen.dataset.loading import open_dataset
from corpusgen.resources import CORPUS_DIRECTORY

STEP_SOURCE = """
from pathlib import Path
from corpusgen.transforms import TextTransform

Path(__file__).with_name("executed").touch()

class Shorten(TextTransform):
    new: str = "{new}"

    def rewrite_text(self, text, random):
        return text.replace(" pentru ", f" {{self.new}} ")
"""


@pytest.fixture
def recipe_factory(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path])
    (tmp_path / "steps.py").write_text(STEP_SOURCE.format(new="pt"))

    def write_recipe_file(step):
        recipe = {"sources": [str(CORPUS_DIRECTORY / "news.jsonl")], "configs": {"short": [step]}}
        (tmp_path / "recipe.yaml").write_text(yaml.safe_dump(recipe))
        return tmp_path / "recipe.yaml"

    return write_recipe_file


def load_pipeline(recipe_path):
    return load_recipe(recipe_path, allow_code=True).create_pipelines()["short"]


@pytest.mark.parametrize(
    ("step", "expected"),
    [
        ("steps.py", "pt"),
        ("steps.py:Shorten", "pt"),
        ("steps:Shorten", "pt"),
        ({"steps.py:Shorten": {"new": "p"}}, "p"),
    ],
)
def test_reference_runs_only_with_allow_code(recipe_factory, tmp_path, step, expected):
    with pytest.raises(UserError, match=r"recipe\.yaml:\d+: .*--allow-code"):
        load_recipe(recipe_factory(step))
    assert not (tmp_path / "executed").exists()
    assert load_pipeline(recipe_factory(step))("e pentru noi").input == f"e {expected} noi"


def test_pipeline_rejects_code_reference(recipe_factory, tmp_path):
    with pytest.raises(UserError, match="import the class"):
        Pipeline([f"{tmp_path}/steps.py:Shorten"])
    assert not (tmp_path / "executed").exists()


def test_code_digest_covers_imported_local_modules(recipe_factory, tmp_path):
    digests = set()
    for index, (new, other_script) in enumerate([(1, "a"), (1, "b"), (2, "b")]):
        directory = tmp_path / str(index)
        (directory / "local_step_package").mkdir(parents=True)
        (directory / "steps.py").write_text(STEP_SOURCE.format(new="pt") + "def f(): import local_step_package.table")
        (directory / "local_step_package" / "table.py").write_text(f"NEW = {new}")
        (directory / "unrelated.py").write_text(other_script)
        [entry] = load_pipeline(recipe_factory(f"{index}/steps.py")).prepare()
        assert entry["code"] == "steps.py:Shorten"
        digests.add(entry["code_sha256"])
    assert len(digests) == 2


def test_build_on_workers_uses_edited_file(recipe_factory, tmp_path):
    for new, worker_count in (("pt", 2), ("ptr", 1)):
        (tmp_path / "steps.py").write_text(STEP_SOURCE.format(new=new))
        build(recipe_factory("steps.py"), tmp_path / "out", workers=worker_count, baselines=False, allow_code=True)
        assert f" {new} " in " ".join(open_dataset(tmp_path / "out").read("short", "train")["input"].to_pylist())
    assert str(tmp_path) not in (tmp_path / "out" / "manifest.json").read_text()


@pytest.mark.parametrize(
    ("source", "step", "message"),
    [
        ("", "missing.py", "no such file"),
        ("", "missing_package.steps:Shorten", "No module named 'missing_package'"),
        ("", "steps.py:Shortn", 'did you mean "Shorten"'),
        ("", "steps.py:Path", "is not a step"),
        ("", {"steps.py": {"neww": 1}}, 'did you mean "new"'),
        ("class Other(Shorten): pass", "steps.py", "defines the steps Shorten, Other"),
        ("1 / 0", "steps.py", "at line 12: ZeroDivisionError"),
        ("def", "steps.py", "SyntaxError.*line 12"),
    ],
)
def test_invalid_reference_raises_user_error(recipe_factory, tmp_path, source, step, message):
    (tmp_path / "steps.py").write_text(STEP_SOURCE.format(new="pt") + source)
    with pytest.raises(UserError, match=message):
        load_pipeline(recipe_factory(step))
