import json
import sys

import pytest

from corpusgen import UserError
from corpusgen.builder.recipe import list_bundled_recipes, load_recipe

HEADER = "name: test\nsources: [text.txt]\n"


@pytest.fixture
def recipe_loader(tmp_path):
    def load_text(text, encoding="utf-8", **options):
        (tmp_path / "r.yaml").write_bytes(text.encode(encoding))
        return load_recipe(tmp_path / "r.yaml", **options)

    return load_text


@pytest.mark.parametrize("name", list_bundled_recipes())
def test_bundled_recipe_round_trips(name, recipe_loader):
    fields = load_recipe(name).to_resolved_dict()
    assert fields["name"] == name
    assert recipe_loader(json.dumps(fields)).to_resolved_dict() == fields


def test_ocr_heavy_recipe_configs():
    configs = {
        name: [(step.name, step.requested_rate) for step in steps]
        for name, steps in load_recipe("ocr_heavy").configs.items()
    }
    assert configs == {"ocr_heavy": [("ocr", 0.1)], "ocr_heavy_stripped": [("ocr", 0.1), ("strip", None)]}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("configs:\n  a:\n    - strip\n    - typo: {cer: 0.1}", '6: unknown step "typo"; did you mean "typos"?'),
        ("configs:\n  a:\n    - typos:\n        cerr: 0.1", '6: unknown key "cerr"; did you mean "cer"?'),
        ("config:\n  a: [strip]", '3: unknown key "config"; did you mean "configs"?'),
        ("configs:\n  a:\n    - casing: {rate: 1.5}", '5: "rate" is 1.5, but must be at most 1'),
        ("configs:\n  a:\n    - casing: {rate: yes}", '5: "rate" is "yes", but must be a number, such as 0.1'),
        ("configs: {a: [typos: {mix: {deleton: 1}}]}", '3: mix: unknown name "deleton"; did you mean "deletion"?'),
        ("configs: {a: [typos: 0.1]}", '3: "typos" is 0.1, but must be a mapping, such as {key: value}'),
        (
            "configs:\n  a:\n  - one_of:\n    - []\n    - [casing: {rat: 1}]",
            '7: unknown key "rat"; did you mean "rate"?',
        ),
        ("configs: {a: []}\nprotect: {frozn: [url]}", '4: unknown key "frozn"; did you mean "frozen"?'),
        ("configs: {a: []}\nseed: 1\nseed: 2", '5: duplicate key "seed"; the first is on line 4'),
        ("configs:\n  a: [strip, old_orthography]", '4: "old_orthography" requires the marks that "strip" alters'),
        ("configs: {a: []}\nprotect:\n#  terms: [x]", '4: "protect" has no value'),
        ("configs: {../a: []}", '3: "../a" names a directory'),
        ("configs: {a: [], A: []}", "3: two configs differ only in case"),
        ("configs:\n\ta: []", "4: not valid YAML"),
        ("configs: !!python/tuple [a]", "3: a recipe cannot contain YAML tags"),
        ("configs: &loop [*loop]", "3: nested more than 32 deep"),
        ("configs: " + "[" * 40 + "]" * 40, "3: nested more than 32 deep"),
    ],
)
def test_recipe_error_names_file_and_line(text, message, recipe_loader, tmp_path):
    with pytest.raises(UserError) as error:
        recipe_loader(HEADER + text)
    [line] = str(error.value).splitlines()
    assert line.startswith(f"{tmp_path / 'r.yaml'}:{message}")


def test_recipe_size_limits(recipe_loader):
    with pytest.raises(UserError, match="larger than 1 MB"):
        recipe_loader("#" * (1 << 21))
    doubling = "".join(f"k{level}: &k{level} [*k{level - 1}, *k{level - 1}]\n" for level in range(1, 30))
    with pytest.raises(UserError, match="more than 200,000 values"):
        recipe_loader("k0: &k0 x\n" + doubling)


@pytest.mark.parametrize(("newline", "encoding"), [("\r\n", "utf-8"), ("\n", "utf-8-sig"), ("\r\n", "utf-16")])
def test_recipe_windows_encodings_and_newlines(newline, encoding, recipe_loader):
    text = HEADER + "protect: {terms: [no, țară]}\nconfigs:\n  1965:\n    - typos: {cer: 1e-2}\n"
    recipe = recipe_loader(text.replace("\n", newline), encoding)
    assert (recipe.protect.terms, recipe.configs["1965"][0].cer) == (("no", "țară"), 0.01)


def test_recipe_rejects_legacy_encoding(recipe_loader):
    with pytest.raises(UserError, match="save the recipe as UTF-8"):
        recipe_loader("description: făină", "cp1250")


def test_recipe_paths_relative_and_not_in_manifest(recipe_loader, tmp_path):
    (tmp_path / "keys.yaml").write_text("rows: [abc]")
    text = HEADER + "configs: {a: [one_of: [[typos: {layout: keys.yaml}]]]}"
    assert recipe_loader(text).sources[0].path == str(tmp_path / "text.txt")
    assert str(tmp_path) not in json.dumps(recipe_loader(text).to_resolved_dict())
    assert recipe_loader(text, sources=["other.txt"], limit=5).sources[0].path == "other.txt"


@pytest.mark.parametrize(
    ("name", "message"), [("ocr_hevy", 'did you mean "ocr_heavy"'), ("no/such.yaml", "no such recipe")]
)
def test_load_recipe_unknown_name(name, message):
    with pytest.raises(UserError, match=message):
        load_recipe(name)


def test_recipe_step_from_entry_point(recipe_loader, tmp_path, monkeypatch):
    (tmp_path / "other_noise.py").write_text(
        "from corpusgen.transforms import Edits, Transform\n"
        "class DeleteFirst(Transform):\n"
        "    def propose(self, batch, random):\n"
        "        return Edits.delete(batch.input.offsets[:-1])\n"
    )
    (info := tmp_path / "other_noise-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: other-noise\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[corpusgen.steps]\ndelete_first = other_noise:DeleteFirst\n")
    monkeypatch.syspath_prepend(tmp_path)
    assert recipe_loader(HEADER + "configs: {a: [delete_first]}").create_pipelines()["a"]("mare").input == "are"
    del sys.modules["other_noise"]
