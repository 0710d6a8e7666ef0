import json
import re
from pathlib import Path

import datasets
import pytest

import corpusgen
from corpusgen.dataset.loading import open_dataset
from corpusgen.errors import UserError
from tests.small_builds import build_small_dataset

# The fixture gives `datasets` an empty cache and blocks network access.
pytestmark = pytest.mark.usefixtures("hub")


def read_rows(directory, config, split):
    return [row | {"split": split} for row in open_dataset(directory).read(config, split).to_pylist()]


def test_load_returns_stored_rows_of_default_config(small_dataset):
    stored = open_dataset(small_dataset)
    assert (stored.configs, stored.splits) == (["stripped", "hurried"], ["train", "validation", "test"])
    for loaded in (datasets.load_dataset(str(small_dataset)), corpusgen.load(small_dataset)):
        assert {split: rows.to_list() for split, rows in loaded.items()} == {
            split: read_rows(small_dataset, "stripped", split) for split in stored.splits
        }
    assert len(corpusgen.load(small_dataset, "hurried", split="test[:5]")) == 5


def test_load_dataset_after_rebuild_returns_new_rows(small_dataset):
    before = datasets.load_dataset(str(small_dataset), "hurried", split="test").to_list()
    build_small_dataset(small_dataset, configs={"stripped": ["strip"], "hurried": ["casing"]})
    after = datasets.load_dataset(str(small_dataset), "hurried", split="test").to_list()
    assert before != after == read_rows(small_dataset, "hurried", "test")


@pytest.mark.parametrize("name", ["csv", "date țară [v2]"])
def test_load_accepts_any_directory_name(small_dataset, monkeypatch, name):
    monkeypatch.chdir(small_dataset.parent)
    small_dataset.rename(name)
    assert corpusgen.load(name, split="test").to_list() == read_rows(name, "stripped", "test")


def test_load_dataset_unusual_config_names_and_single_split(tmp_path):
    build_small_dataset(tmp_path / "out", configs={"1993": ["strip"], "no": [], "a.b-c": []}, splits={"test": 1})
    for config in ("1993", "no", "a.b-c"):
        assert list(datasets.load_dataset(str(tmp_path / "out"), config)) == ["test"]


def test_read_rejects_modified_shard(small_dataset):
    left, right = small_dataset.glob("*/test-*")
    content = left.read_bytes()
    left.write_bytes(right.read_bytes())
    right.write_bytes(content)
    with pytest.raises(UserError, match="does not match its checksum"):
        open_dataset(small_dataset).read("hurried", "test")
    with pytest.raises(UserError, match="does not match its checksum"):
        corpusgen.load(small_dataset, "hurried")


def test_verify_rejects_newer_format(small_dataset, in_process_cli):
    (small_dataset / "manifest.json").write_text(json.dumps({"format": "corpusgen", "format_version": 3}))
    result = in_process_cli("verify", small_dataset)
    assert result.returncode == 2
    assert "has format version 3, and this corpusgen reads up to 2; upgrade corpusgen" in result.stderr


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: corpusgen.load("small", "huried"), 'did you mean "hurried"'),
        (lambda: corpusgen.load("small", split="dev"), "choose from train, validation, test"),
        (lambda: corpusgen.load("small", revision="v1"), "only a dataset on the Hub has revisions"),
        (lambda: corpusgen.load("small/huried"), "does not exist"),
        (lambda: corpusgen.load("small/hurried"), "has no manifest.json"),
        (lambda: corpusgen.load(Path("small/manifest.json")), "pass the directory"),
        (lambda: open_dataset("small").read("hurried", "test", ["inputs"]), 'did you mean "input"'),
    ],
)
def test_load_error_sends_no_hub_request(small_dataset, hub, monkeypatch, call, message):
    monkeypatch.chdir(small_dataset.parent)
    with pytest.raises(UserError, match=message):
        call()
    assert hub.requests == []


def test_config_named_default_becomes_first(tmp_path):
    manifest = build_small_dataset(tmp_path / "out", configs={"clean": [], "default": ["strip"]}, limit=60)
    assert list(manifest.configs) == ["default", "clean"]
    loaded = datasets.load_dataset(str(tmp_path / "out"), split="train")
    assert loaded.to_list() == read_rows(tmp_path / "out", "default", "train")


def test_stored_dataset_with_two_defaults_loads_and_fails_verify(small_dataset):
    (small_dataset / "hurried").rename(small_dataset / "default")
    for path in (small_dataset / "README.md", small_dataset / "manifest.json"):
        path.write_bytes(path.read_bytes().replace(b"hurried", b"default"))
    assert corpusgen.load(small_dataset, "default", "test").to_list() == read_rows(small_dataset, "default", "test")
    [violation] = corpusgen.verify(small_dataset, workers=1).violations
    assert '"default" is not the first' in violation


def test_card_examples_read_one_split_with_each_library(small_dataset):
    pytest.importorskip("duckdb")
    expected = open_dataset(small_dataset).read("stripped", "test")["id"].to_pylist()
    code = "".join(re.findall(r"(?s)```python\n(.*?)```", (small_dataset / "README.md").read_text(encoding="utf-8")))
    namespace, loaded_ids = {}, []
    for line in code.replace("DATASET", str(small_dataset)).splitlines():
        exec(line, namespace)
        if (rows := namespace.pop("rows", None)) is not None:
            loaded_ids.append(list((rows.df() if hasattr(rows, "df") else rows)["id"]))
    assert loaded_ids == [expected] * 4
