"""Fixtures for the tests of building, verifying and publishing."""

import gc
import shutil
import sys
from subprocess import CompletedProcess

import pytest
import yaml

from corpusgen.resources import CORPUS_DIRECTORY

CONFIGS = {"stripped": ["strip"], "hurried": [{"typos": {"cer": 0.05}}, "strip"]}


def write_recipe(directory, **keys):
    recipe = {"name": "small", "seed": 3, "sources": [str(CORPUS_DIRECTORY)], "limit": 400, "configs": CONFIGS} | keys
    path = directory / "recipe.yaml"
    path.write_text(yaml.safe_dump(recipe, sort_keys=False), encoding="utf-8")
    return path


def build_small_dataset(output_directory, baselines=False, **keys):
    # Every test run imports this module, and few tests need the builder.
    from corpusgen.builder.build import build

    return build(write_recipe(output_directory.parent, **keys), output_directory, workers=1, baselines=baselines)


@pytest.fixture(scope="session")
def _session_dataset(tmp_path_factory):
    output_directory = tmp_path_factory.mktemp("built") / "small"
    build_small_dataset(output_directory)
    return output_directory


@pytest.fixture
def small_dataset(_session_dataset, tmp_path):
    """A private copy of the dataset that `build_small_dataset` creates."""
    return shutil.copytree(_session_dataset, tmp_path / "small")


@pytest.fixture
def in_process_cli(monkeypatch, capsys):
    """A function that runs the command line in this process and returns a `CompletedProcess`."""
    from corpusgen.cli.main import main

    # On a busy machine, progress lines would be mixed into stderr.
    monkeypatch.setattr("corpusgen.executors.progress._LOG_INTERVAL_SECONDS", float("inf"))

    def run_command(*arguments):
        capsys.readouterr()
        monkeypatch.setattr(sys, "argv", ["corpusgen", *map(str, arguments)])
        with pytest.raises(SystemExit) as exit_info:
            main()
        # The build command freezes the garbage collector, which this process still needs.
        gc.unfreeze()
        return CompletedProcess(arguments, exit_info.value.code, *capsys.readouterr())

    return run_command
