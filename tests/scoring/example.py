"""A small dataset and a faulty system, for the tests of scoring and of reports."""

import json
from functools import cache
from pathlib import Path

import pyarrow as pa

from corpusgen.builder.build import build
from corpusgen.builder.recipe import load_recipe
from corpusgen.dataset.loading import open_dataset
from corpusgen.scoring import Latency, Provenance, write_predictions
from corpusgen.scoring.assessment import Assessor, ScoringOptions
from corpusgen.scoring.inputs.gold import GoldData

CORPUS = Path(__file__).parents[2] / "fixtures" / "corpus"
MARKUP = "<script>document.title='run'</script><img src=x onerror=alert(1)>"


def build_example_dataset(directory, **recipe_keys):
    recipe = {
        "name": "example",
        "sources": [{"path": str(CORPUS / f"{name}.jsonl"), "name": name} for name in ("news", "chat")],
        "splits": {"train": 0.5, "test": 0.5},
        "traps": 0.3,
        "configs": {"stripped": ["strip"], "typos": [{"typos": {"cer": 0.05}}, {"casing": {"rate": 0.2}}, "strip"]},
    }
    (directory / "recipe.yaml").write_text(json.dumps(recipe | recipe_keys))
    build(load_recipe(directory / "recipe.yaml"), directory / "example", workers=1, baselines=False)
    return open_dataset(directory / "example")


def corrupt_targets(targets):
    """Return predictions with missing marks, added marks, changed letters, and five rows that fail in five ways."""
    texts = [text.replace("ță", "ta").replace("st", "șt").replace("ul ", "uk ") for text in targets]
    return [None, "", texts[2] + " ", MARKUP + texts[3][:40] + "." * 200, texts[4][1:], *texts[5:]]


def save_predictions(path, dataset, config="stripped", system=corrupt_targets, p50_ms=None, **provenance):
    rows = dataset.read(config, "test")
    fields = {"model": path.stem, "digest": dataset.digest, "config": config, "split": "test"} | provenance
    latency = Latency(p50_ms=p50_ms) if p50_ms else None
    write_predictions(path, rows["id"], system(rows["target"].to_pylist()), Provenance(**fields, latency=latency))
    return path


@cache
def assess_sweep_systems(base_directory):
    """Assess three systems on a sweep of typos, its baseline and one other config.

    All three omit the breve in every fifth row. `fragile` also returns its input for a row with a typo, and `slow` is
    `robust` with a higher latency.
    """
    (directory := base_directory / "sweep").mkdir()
    configs = {
        "stripped": ["strip"],
        "typos": [{"typos": {"cer": [0.02, 0.1]}}, "strip"],
        "upper": [{"casing": {"rate": 0.5}}, "strip"],
    }
    dataset, assessor = build_example_dataset(directory, configs=configs), Assessor(ScoringOptions())
    assessments = []
    for config in dataset.configs:
        gold, rows = GoldData.from_split(dataset, config, "test"), dataset.read(config, "test").to_pylist()
        robust = [row["target"] if index % 5 else row["target"].replace("ă", "a") for index, row in enumerate(rows)]
        has_typos = [any(edit["step"] == "typos" for edit in row["edits"]) for row in rows]
        fragile = [row["input"] if typo else text for row, text, typo in zip(rows, robust, has_typos, strict=True)]
        for name, texts, p50_ms in (("fragile", fragile, 0.1), ("robust", robust, 2), ("slow", robust, 300)):
            assessments.append(assessor.assess_system(name, gold, pa.array(texts), latency=Latency(p50_ms=p50_ms)))
    return assessments
