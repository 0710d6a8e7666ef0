import json

import pytest

from corpusgen import Pipeline, UserError
from corpusgen.builder.recipe import load_recipe
from corpusgen.dataset.loading import open_dataset
from corpusgen.dataset.manifest import Sweep
from tests.small_builds import build_small_dataset, write_recipe

CONFIGS = {
    "typos": [{"typos": {"cer": [0.02, 0.1], "layout": "primary"}}, "strip"],
    "stripped": ["strip"],
    "partial": ["casing", {"partial_strip": {"rate": [1, 0]}}],
}


def test_sweep_builds_one_config_per_level(tmp_path):
    configs = build_small_dataset(tmp_path / "out", configs=CONFIGS).configs
    assert {name: config.sweep for name, config in configs.items()} == {
        "typos_0.02": Sweep(family="typos", level=0.02, position="1", baseline="stripped"),
        "typos_0.1": Sweep(family="typos", level=0.1, position="1", baseline="stripped"),
        "stripped": None,
        "partial_1": Sweep(family="partial", level=1, position="2", baseline="partial_0"),
        "partial_0": Sweep(family="partial", level=0, position="2", baseline="partial_0"),
    }
    assert configs["typos_0.1"].realized_noise == pytest.approx(0.1, rel=0.1)
    assert (configs["partial_1"].realized_noise, configs["stripped"].realized_noise) == (1, None)
    rows = open_dataset(tmp_path / "out").read("typos_0.1", "train")
    expected = Pipeline([{"typos": {"cer": 0.1, "layout": "primary"}}, "strip"], seed=3).batch(rows["clean"])
    assert rows["input"] == expected["input"]


@pytest.mark.parametrize(
    ("names", "expected"),
    [(["stripped", "typos"], ["typos_0.02", "typos_0.1", "stripped"]), (["typos_0.1"], ["typos_0.1"])],
)
def test_selected_sweep_levels_round_trip(tmp_path, names, expected):
    recipe = load_recipe(write_recipe(tmp_path, configs=CONFIGS)).select_configs(names)
    (tmp_path / "resolved.yaml").write_text(json.dumps(recipe.to_resolved_dict()))
    reloaded = load_recipe(tmp_path / "resolved.yaml")
    assert list(recipe.configs) == list(reloaded.configs) == expected
    assert reloaded.get_sweep("typos_0.1") == recipe.get_sweep("typos_0.1")
    assert recipe.get_sweep("typos_0.1").baseline == ("stripped" if "stripped" in names else None)


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        ("- typos: {cer: []}", '5: "cer" must be a number or a list of numbers'),
        ("- typos: {cer: [0.1, yes]}", '5: "cer" must be a number or a list of numbers'),
        ("- typos: {cer: [0.1, 0.10]}", '5: level 0.1 generates the config "a_0.1", which already exists'),
        ("- typos: {cer: [0.1]}\n  a_0.1: []", '5: level 0.1 generates the config "a_0.1", which already exists'),
        ("- casing: {rate: [0.1, 2]}", '5: "rate" is 2, but must be at most 1'),
        ("- typos: {cer: [0.1, 0.2]}\n    - stirp", '6: unknown step "stirp"'),
        ("- typos: {cer: [0.1]}\n    - casing: {rate: [0.1]}", '6: config "a" sweeps 2 parameters'),
    ],
)
def test_sweep_error_names_file_and_line(tmp_path, steps, message):
    (tmp_path / "r.yaml").write_text(f"sources: [text.txt]\nconfigs:\n  a:\n    - casing\n    {steps}\n")
    with pytest.raises(UserError) as error:
        load_recipe(tmp_path / "r.yaml")
    [line] = str(error.value).splitlines()
    assert line.startswith(f"{tmp_path / 'r.yaml'}:{message}")


@pytest.mark.parametrize("name", ["robustness", "standard"])
def test_bundled_sweeps_have_baseline_configs(name):
    recipe = load_recipe(name)
    sweeps = [sweep for config in recipe.configs if (sweep := recipe.get_sweep(config))]
    assert len({sweep.family for sweep in sweeps}) == 3
    assert {sweep.baseline for sweep in sweeps} == {"stripped", "clean"}
