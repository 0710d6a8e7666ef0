"""End-to-end builds from real and Hub sources."""

import io
import json
import re
import shlex
import shutil
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from typer.testing import CliRunner

from corpusgen.builder.build import build
from corpusgen.builder.recipe import load_recipe
from corpusgen.cli.main import app
from corpusgen.dataset.loading import open_dataset
from corpusgen.dataset.verification import find_violations
from corpusgen.errors import UserError

ROOT = Path(__file__).parents[2]


def build_and_open(recipe, output_directory):
    build(recipe, output_directory, workers=1, baselines=False)
    return open_dataset(output_directory)


@pytest.fixture
def wikipedia(hub, sentences):
    """A Hub dataset with the layout of wikimedia/wikipedia, whose articles come from the bundled corpus."""
    files, card = {}, "---\nconfigs:\n"
    for config, rows in {"20231101.en": ["The invalid_keys language."], "20231101.ro": sentences}.items():
        articles = [
            {"id": str(first), "url": "x", "title": "Titlu", "text": "\n\n".join(rows[first : first + 8])}
            for first in range(0, len(rows), 8)
        ]
        pq.write_table(pa.Table.from_pylist(articles), shard := io.BytesIO())
        files[f"{config}/train-00000-of-00001.parquet"] = shard.getvalue()
        card += f"- config_name: '{config}'\n  data_files:\n  - split: train\n    path: {config}/train-*\n"
    return hub.put_files("wikimedia/wikipedia", files | {"README.md": f"{card}---\n".encode()})


def test_build_wikipedia_recipe_from_hub(wikipedia, sentences, tmp_path):
    recipe = load_recipe("wikipedia", limit=24)
    assert recipe.to_resolved_dict()["configs"] == load_recipe("full").to_resolved_dict()["configs"]
    dataset = build_and_open(recipe, tmp_path / "out")
    rows = [row for split in dataset.splits for row in dataset.read("stripped", split).to_pylist()]
    assert len(rows) == 24
    assert {row["source"] for row in rows} == {"wikipedia"}
    assert {row["doc_id"] for row in rows} <= {"0", "8", "16", "24"}
    card = (tmp_path / "out" / "README.md").read_text(encoding="utf-8")
    assert "cc-by-sa-4.0" in card
    assert "contributors to Romanian Wikipedia" in card


def test_hub_source_uses_revision(wikipedia, hub, corpus_factory):
    source = {"hub": "wikimedia/wikipedia", "config": "20231101.ro", "revision": wikipedia}
    hub.put_files("wikimedia/wikipedia", {"20231101.ro/train-00000-of-00001.parquet": b"broken since"})
    assert len(corpus_factory(source).rows) > 1000
    for invalid_keys in ({"revision": None}, {"config": "20231101.xx"}, {"split": "test"}, {"hub": "nobody/nothing"}):
        with pytest.raises(UserError, match="cannot be read from the Hub"):
            corpus_factory(source | invalid_keys)


def test_build_real_pairs_with_observed(real_data, file_factory, tmp_path):
    recipe = file_factory("r.yaml", "name: pairs\nsources: [x]\nconfigs: {observed: [observed]}")
    dataset = build_and_open(
        load_recipe(str(recipe), [str(real_data / "noise/ronacc_test_pairs.jsonl")]), tmp_path / "out"
    )
    rows = dataset.read("observed", "train").to_pylist()
    assert find_violations(dataset) == []
    assert sum(row["input"] != row["clean"] for row in rows) > 1000


def test_build_overlapping_corpora_has_no_leaks(real_data, file_factory, tmp_path):
    names = ("clean/ud_rrt_*", "spans/ronec_*", "clean/ro_sts.*", "clean/legislation_procurement.*")
    recipe = file_factory("r.yaml", "name: all\nsources: [x]\ntraps: 0.1\nconfigs: {clean: []}")
    dataset = build_and_open(load_recipe(str(recipe), [str(real_data / name) for name in names]), tmp_path / "out")
    assert find_violations(dataset) == []
    assert dataset.manifest.corpus["drops"]["near_duplicate"] > 1000


def test_sources_page_examples_run(file_factory, tmp_path, monkeypatch, capsys):
    page = (ROOT / "docs" / "sources.md").read_text(encoding="utf-8")
    shutil.copytree(ROOT / "fixtures" / "corpus", tmp_path / "my-corpus")
    monkeypatch.chdir(tmp_path)
    commands = re.findall(r"^corpusgen ([^#\n]*)$", page, re.MULTILINE)
    assert len(commands) == 2
    for command in commands:
        arguments = shlex.split(command)
        # The baselines have their own tests, and take most of the time.
        result = CliRunner().invoke(app, [*arguments, *["--no-baseline"] * (arguments[0] == "build")])
        assert result.exit_code == 0, result.output
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], {})
    assert capsys.readouterr().out.startswith("500 modern")
    assert json.loads((tmp_path / "dropped.jsonl").read_bytes().splitlines()[0])["source"] == "my-corpus"
    build_and_open(
        load_recipe(str(file_factory("mine.yaml", re.search(r"```yaml\n(.*?)```", page, re.DOTALL)[1]))),
        tmp_path / "mine",
    )
    assert "The newsroom of Exemplu" in (tmp_path / "mine" / "README.md").read_text(encoding="utf-8")
