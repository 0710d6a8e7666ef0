"""Tests that the rows of the `standard` benchmark change only together with its version."""

import json
import shutil

import pytest

import corpusgen
from corpusgen.builder.fingerprint import hash_json
from corpusgen.builder.recipe import load_recipe
from corpusgen.dataset.loading import open_dataset
from corpusgen.resources import CORPUS_DIRECTORY
from scripts.standard_digests import HISTORY_PATH, compute_digests, list_reproducible_configs
from scripts.standard_results import PAGE_PATH, render_page

HINT = "the rows changed: increment `version` in recipes/standard.yaml, and run python -m scripts.standard_digests"


@pytest.fixture(scope="module")
def recipe():
    return load_recipe("standard")


@pytest.fixture
def mirror(real_data, monkeypatch):
    monkeypatch.setenv("CORPUSGEN_MIRROR", str(real_data / "pinned"))


def test_digests_are_those_recorded_for_version(recipe):
    assert list(recipe.digests) == list_reproducible_configs()
    assert hash_json(recipe.digests) == json.loads(HISTORY_PATH.read_bytes())[str(recipe.version)]["digests"], HINT


def test_steps_give_recorded_rows_on_bundled_corpus(recipe):
    """Detect most changes to the rows on machines that lack the pinned files, such as CI."""
    expected = json.loads(HISTORY_PATH.read_bytes())[str(recipe.version)]["bundled_corpus"]
    assert hash_json(compute_digests(CORPUS_DIRECTORY)) == expected, HINT


def test_pinned_sources_give_expected_digests(recipe, mirror):
    assert compute_digests() == recipe.digests, HINT


def test_standard_has_every_config_of_full(recipe):
    assert load_recipe("full").configs.items() <= recipe.configs.items()


def test_results_page_lists_current_digests(recipe):
    page = PAGE_PATH.read_text(encoding="utf-8")
    assert [name for name, digests in recipe.digests.items() if digests["test"] not in page] == []


def test_single_config_is_labeled_and_scores_as_on_results_page(recipe, mirror, tmp_path, in_process_cli):
    label = f"standard-{recipe.version}"
    result = in_process_cli("build", "standard", "--config", "stripped", "--out", tmp_path / "out", "--no-baseline")
    assert f"The rows match the digests of {label} in: stripped." in result.stdout
    assert corpusgen.verify(tmp_path / "out", workers=1).benchmark_configs == {label: ["stripped"]}
    dataset = open_dataset(tmp_path / "out")
    rows = dataset.read("stripped", "test")
    assert (len(rows) >= 6000, len(rows["source"].unique())) == (True, 5)
    assert dataset.get_benchmark_label("stripped", "test") == label
    assert "SiMoNERo. Proceedings" in (tmp_path / "out" / "README.md").read_text(encoding="utf-8")
    page = PAGE_PATH.read_text(encoding="utf-8")
    rendered = [line for line in render_page(dataset, ["echo", "lexicon"]).splitlines() if "`stripped`" in line]
    assert rendered
    assert [line for line in rendered if line not in page] == []


def test_other_rows_never_get_benchmark_label(recipe, tmp_path):
    options = {"sources": [CORPUS_DIRECTORY], "configs": ["stripped"], "limit": 50, "baselines": False, "workers": 1}
    manifest = corpusgen.build("standard", tmp_path / "out", **options)
    assert "do NOT match" in manifest.notes[0]
    assert open_dataset(tmp_path / "out").get_benchmark_label("stripped", "test") is None

    edited = shutil.copytree(tmp_path / "out", tmp_path / "edited")
    actual, expected = manifest.configs["stripped"].digests["test"], recipe.digests["stripped"]["test"]
    (edited / "manifest.json").write_bytes(manifest.to_bytes().replace(actual.encode(), expected.encode()))
    with pytest.raises(corpusgen.UserError, match="do not match their digest"):
        open_dataset(edited).get_benchmark_label("stripped", "test")
    assert corpusgen.verify(edited, workers=1).benchmark_configs == {}
