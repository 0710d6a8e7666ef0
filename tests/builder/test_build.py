import json
import re
from typing import ClassVar
from unittest.mock import Mock

import pytest
import yaml
from huggingface_hub import DatasetCard
from markdown_it import MarkdownIt

from benchmarks.quality.faults import read_directory_files
from corpusgen import Pipeline, score
from corpusgen.arrays.texts import Texts
from corpusgen.builder.build import build
from corpusgen.builder.recipe import load_recipe
from corpusgen.dataset.loading import open_dataset
from corpusgen.errors import UserError
from corpusgen.models.baselines.lexicon import LexiconRestorer
from corpusgen.resources import CORPUS_DIRECTORY
from corpusgen.transforms import Strip
from tests.small_builds import CONFIGS, build_small_dataset, write_recipe


def test_build_rows_match_pipeline(small_dataset):
    rows = open_dataset(small_dataset).read("hurried", "train")
    expected = Pipeline(CONFIGS["hurried"], seed=3).batch(rows["clean"], doc_id=rows["doc_id"])
    columns = ["id", "input", "target", "clean", "edits", "protected"]
    assert rows.select(columns) == expected.select(columns)


def test_build_lexicon_fits_train_and_scores_test(tmp_path):
    build_small_dataset(tmp_path / "out", baselines=True, splits={"train": 0.8, "test": 0.2})
    dataset = open_dataset(tmp_path / "out")
    train, test = dataset.read("hurried", "train"), dataset.read("hurried", "test")
    restored = (
        LexiconRestorer.fit([Texts.from_arrow(train["clean"])]).restore(Texts.from_arrow(test["input"])).to_list()
    )
    expected = score(test["input"], test["target"], restored, test["protected"]).as_dict()
    stored = dataset.manifest.configs["hurried"].baselines
    assert expected.items() <= stored["lexicon"].items()
    assert stored["echo"]["restoration_accuracy"] == 0 < expected["restoration_accuracy"] < 0.9


def test_build_command_prints_summary_and_removes_work_files(tmp_path, in_process_cli, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = in_process_cli("build", write_recipe(tmp_path), "--limit", 600)
    assert (result.returncode, result.stderr) == (0, "")
    assert [file.name for file in (tmp_path / "out").iterdir()] == ["small"]
    hurried = open_dataset("out/small").manifest.configs["hurried"]
    assert re.search(rf"hurried +600 +1 typos +5.00% +{hurried.noise[0]['realised']:.2%}", result.stdout)
    assert re.search(
        rf"lexicon +{hurried.baselines['lexicon']['candidate_accuracy']:.2%} \[\d+\.\d+, \d+\.\d+\]", result.stdout
    )


def test_build_command_no_baseline_flag(tmp_path, in_process_cli):
    result = in_process_cli("build", write_recipe(tmp_path), "--out", tmp_path / "out", "--no-baseline")
    assert result.returncode == 0
    assert "echo" not in result.stdout + (tmp_path / "out" / "README.md").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("keys", "note"),
    [
        ({"splits": {"test": 1}}, "lexicon baseline used its bundled word counts"),
        ({"splits": {"train": 1}}, "No baseline was scored, because there is no test split"),
        ({"limit": 3}, "split got no rows"),
        ({"limit": 12, "splits": {"test": 1}}, "a score needs 30 test rows and there are 12"),
    ],
)
def test_build_reports_missing_split(tmp_path, in_process_cli, keys, note):
    assert note in in_process_cli("build", write_recipe(tmp_path, **keys), "--out", tmp_path / "out").stdout
    assert note in (tmp_path / "out" / "README.md").read_text(encoding="utf-8")


def test_build_writes_dropped_rows(tmp_path, sentences, in_process_cli):
    source, dropped = tmp_path / "text.jsonl", tmp_path / "out" / "dropped.jsonl"
    source.write_text("\n".join(json.dumps({"text": text}) for text in [*sentences[:40], sentences[3]]))
    command = "build", write_recipe(tmp_path), "--source", source, "--out", tmp_path / "out", "--dropped"
    for _ in range(2):
        assert "1 duplicate" in in_process_cli(*command, dropped).stdout
        rows = map(json.loads, dropped.read_bytes().splitlines())
        assert [row["text"] for row in rows if row["reason"] == "duplicate"] == [sentences[3]]
    before = source.read_bytes()
    assert (in_process_cli(*command, source).returncode, source.read_bytes()) == (2, before)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"sources": ["missing.txt"]}, "missing.txt"),
        ({"sources": ["empty.txt"]}, "empty"),
        ({"sede": 1}, 'did you mean "seed"'),
        ({"configs": {"half": [{"partial_strip": {"rate": 1.5}}]}}, "rate"),
        ({"configs": {"real": ["observed"]}}, "requires a noisy text"),
    ],
)
def test_build_user_error_changes_nothing(small_dataset, in_process_cli, keys, message):
    (small_dataset.parent / "empty.txt").touch()
    recipe, before = write_recipe(small_dataset.parent, **keys), read_directory_files(small_dataset.parent)
    for output_directory in (small_dataset, small_dataset.parent / "new" / "deep"):
        result = in_process_cli("build", recipe, "--out", output_directory)
        assert (result.returncode, result.stdout, result.stderr.count("\n")) == (2, "", 1)
        assert message in result.stderr
    assert read_directory_files(small_dataset.parent) == before
    assert {file.name for file in small_dataset.parent.iterdir()} == {"small", "empty.txt", "recipe.yaml"}


def test_build_missing_tesseract_fails_before_reading(tmp_path, in_process_cli, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    recipe = write_recipe(tmp_path, sources=["missing.txt"], configs={"plain": [], "scanned": ["ocr"]})
    assert "requires Tesseract" in in_process_cli("build", recipe, "--out", tmp_path / "out").stderr


def test_card_recipe_rebuilds_same_bytes_without_local_paths(small_dataset, tmp_path):
    for content in read_directory_files(small_dataset).values():
        assert str(CORPUS_DIRECTORY.parent).encode() not in content
        assert str(tmp_path.parent).encode() not in content
    card = (small_dataset / "README.md").read_text(encoding="utf-8")
    (tmp_path / "recipe.yaml").write_text(re.search(r"(?s)```yaml\n(.*)```", card)[1], encoding="utf-8")
    (tmp_path / "corpus").symlink_to(CORPUS_DIRECTORY)
    build(load_recipe(tmp_path / "recipe.yaml"), tmp_path / "again", baselines=False)
    assert read_directory_files(tmp_path / "again") == read_directory_files(small_dataset)


def test_build_splits_large_split_into_shards(tmp_path, monkeypatch):
    single_shard = build_small_dataset(tmp_path / "whole", baselines=True)
    monkeypatch.setattr("corpusgen.transforms.Strip.max_task_bytes", 5000)
    monkeypatch.setattr("corpusgen.builder.build.SHARD_BYTES", 10_000)
    monkeypatch.setattr("corpusgen.dataset.shards.ROW_GROUP_BYTES", 1)
    multi_shard = build_small_dataset(tmp_path / "cut", baselines=True)
    assert len(multi_shard.shards) > len(single_shard.shards)
    assert multi_shard.configs["hurried"].model_dump(exclude={"shards"}) == single_shard.configs["hurried"].model_dump(
        exclude={"shards"}
    )
    assert open_dataset(tmp_path / "cut").read("hurried", "train") == open_dataset(tmp_path / "whole").read(
        "hurried", "train"
    )


class CountingStrip(Strip):
    calls: ClassVar[list] = []

    def propose(self, batch, random):
        self.calls.append(len(batch))
        return super().propose(batch, random)

    def prepare(self):
        return {"simulated": True}


def test_build_shares_prefix_steps_and_marks_simulated(tmp_path):
    configs = {"one": (CountingStrip(),), "two": (CountingStrip(), Strip())}
    build(
        load_recipe(write_recipe(tmp_path)).model_copy(update={"configs": configs}),
        tmp_path / "out",
        workers=1,
        baselines=False,
    )
    assert sum(CountingStrip.calls) == 400
    assert "1 counting_strip (simulated)" in (tmp_path / "out" / "README.md").read_text(encoding="utf-8")


def test_build_rejects_invalid_rows(small_dataset, monkeypatch):
    from corpusgen.builder import noise_tasks

    build_table, before = noise_tasks.build_table, read_directory_files(small_dataset)
    monkeypatch.setattr(
        noise_tasks, "build_table", lambda batch: (rows := build_table(batch)).set_column(4, "target", rows["clean"])
    )
    with pytest.raises(UserError, match=r"does not pass verify.*differ in length"):
        build_small_dataset(small_dataset)
    assert read_directory_files(small_dataset) == before
    assert not any(small_dataset.parent.glob(".*"))


def test_card_has_valid_metadata_and_escapes_markup(tmp_path):
    markup = "<script>x</script> | **a** _b_ [c](d) ![e](f) `g` ``` $$h$$ &amp; ~~i~~ \\ {{ 7 }}"
    (tmp_path / "text.jsonl").write_text(json.dumps({"text": f"Fața {markup}"}))
    sources = [
        {"path": "text.jsonl", "name": markup, "credit": markup, "license": "CC BY-SA 4.0"},
        {"path": "text.jsonl", "license": "Ours"},
    ]
    build_small_dataset(
        tmp_path / "out",
        sources=sources,
        description=f"1. {markup}\n---\n# Head\x1b[0m",
        configs={"a": ["strip"]},
        gate=False,
        unit="line",
    )
    card = DatasetCard.load(tmp_path / "out" / "README.md")
    assert (card.data.license, card.data.language) == (["cc-by-sa-4.0", "other"], ["ro"])
    blocks = MarkdownIt().enable(["table", "strikethrough"]).parse(card.text)
    rendered = [block.children for block in blocks if block.type == "inline" and "script" in block.content]
    assert [[part.type for part in parts] for parts in rendered] == [["text"]] * 6
    assert all(markup in parts[0].content for parts in rendered)
    assert rendered[0][0].content == f"1. {markup} --- # Head\\x1b[0m"
    assert yaml.safe_load(blocks[-1].content)["sources"][0]["name"] == markup


def test_build_selected_config_matches_full_build(small_dataset, tmp_path, in_process_cli):
    arguments = "build", write_recipe(tmp_path), "--out", tmp_path / "out", "--no-baseline", "--config"
    assert 'did you mean "hurried"' in in_process_cli(*arguments, "huried").stderr
    assert in_process_cli(*arguments, "hurried").returncode == 0
    configs = open_dataset(tmp_path / "out").manifest.configs
    assert configs == {"hurried": open_dataset(small_dataset).manifest.configs["hurried"]}


def test_build_reports_expected_digests(small_dataset, tmp_path):
    digest = open_dataset(small_dataset).get_content_digest("stripped", "test")
    digests = {"stripped": {"test": digest}, "hurried": {"test": digest}}
    notes = build_small_dataset(tmp_path / "out", version=4, digests=digests).notes
    assert notes[0] == "The rows match the digests of small-4 in: stripped."
    assert notes[1].startswith("The rows do NOT match the digests of small-4 in: hurried.")


@pytest.mark.parametrize("name", ["sources", "configs"])
def test_build_rejects_string_for_list(name):
    with pytest.raises(UserError, match=f"{name} must be a list"):
        build("clean", **{name: "stripped"})


def test_build_flags_override_source_settings(tmp_path, in_process_cli):
    (tmp_path / "export.dat").write_bytes("titlu;corp\nUnu;Fata îşi spală faţa în râu.\n".encode("cp1250"))
    recipe = write_recipe(tmp_path, sources=["export.dat"], splits={"test": 1})
    flags = "--encoding", "cp1250", "--format", "csv", "--text-column", "corp"
    assert in_process_cli("build", recipe, "--out", tmp_path / "out", *flags).returncode == 0
    rows = open_dataset(tmp_path / "out").read("stripped", "test")
    assert rows["clean"].to_pylist() == ["Fata își spală fața în râu."]


def test_build_local_step_requires_flag_and_resume_detects_edit(tmp_path, in_process_cli, monkeypatch):
    source = """
from corpusgen.transforms import Edits, Transform
from corpusgen.romanian.letters import membership

class Drop(Transform):
    def propose(self, batch, random):
        return Edits.delete(batch.free_positions_of(membership("{}")))
"""
    (tmp_path / "drop_step.py").write_text(source.format("e"))
    recipe = write_recipe(tmp_path, configs={"dropped": ["drop_step.py"]}, limit=20, splits={"test": 1}, protect=None)
    command = "build", recipe, "--out", tmp_path / "out", "--workers", 1
    assert "--allow-code" in in_process_cli(*command).stderr
    with monkeypatch.context() as patch:
        patch.setattr(
            "corpusgen.dataset.staging.StagingArea.install_dataset", Mock(side_effect=UserError("interrupted"))
        )
        assert "interrupted" in in_process_cli(*command, "--allow-code").stderr
    (tmp_path / "drop_step.py").write_text(source.format("ou"))
    assert in_process_cli(*command, "--allow-code").returncode == 0
    inputs = "".join(open_dataset(tmp_path / "out").read("dropped", "test")["input"].to_pylist())
    assert ("e" in inputs, "o" in inputs) == (True, False)
