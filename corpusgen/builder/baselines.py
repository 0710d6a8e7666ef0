"""Scoring the baselines at the end of a build, as a sanity check of each config's difficulty."""

from functools import partial
from importlib.util import find_spec
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from corpusgen.arrays.texts import Texts
from corpusgen.dataset.loading import StoredDataset
from corpusgen.deduplication.contamination import TrainingRowIndex, select_uncontaminated_rows
from corpusgen.executors.base import TaskExecutor
from corpusgen.models.baselines.lexicon import LexiconRestorer
from corpusgen.models.reference.restorer import BUNDLED_MODEL_DIRECTORY
from corpusgen.models.spec import load_restorer
from corpusgen.models.system_label import format_system_label
from corpusgen.scoring import score

type BaselineScores = dict[str, dict[str, Any]]
"""Metric values by baseline name, and then by metric name."""

MAX_ROWS = 10_000
"""The maximum number of test rows when `reference` is scored, since it is far slower than the rest of a build."""

_WORKER_ROWS = 500_000
"""The row count above which fitting the lexicon is slow enough to run the baselines on workers."""

MIN_ROWS = 30
"""The minimum number of test rows for a baseline score. With fewer, its confidence interval is unreliable."""


def score_baselines(dataset: StoredDataset, executor: TaskExecutor) -> tuple[dict[str, BaselineScores], list[str]]:
    """Return each config's baseline scores on the test split, and notes on skipped baselines and rows."""
    row_count = dataset.manifest.configs[dataset.configs[0]].row_counts.get("test", 0)
    if not row_count:
        return {}, ["No baseline was scored, because there is no test split."]
    if row_count < MIN_ROWS:
        return {}, [f"No baseline was scored, because a score needs {MIN_ROWS} test rows and there are {row_count}."]
    labels, notes, row_ids = {"echo": "echo", "lexicon": "lexicon"}, [], None
    if "train" not in dataset.splits:
        notes.append("The lexicon baseline used its bundled word counts, because there is no train split.")
    if find_spec("onnxruntime") is None:
        notes.append("The reference baseline was skipped, because it needs onnxruntime, which needs Python 3.14.")
    elif (row_ids := _select_rows_for_reference(dataset, notes)) is not None:
        labels["reference"] = format_system_label("reference", True)
    # One task for each baseline, so that each model is fitted or loaded only once.
    is_large = sum(dataset.manifest.configs[dataset.configs[0]].row_counts.values()) > _WORKER_ROWS
    results = executor.map(
        partial(_score_baseline, dataset, row_ids), labels, description="Baselines", long_running=is_large
    )
    by_label = dict(zip(labels.values(), results, strict=True))
    return {config: {label: scores[config] for label, scores in by_label.items()} for config in dataset.configs}, notes


def _select_rows_for_reference(dataset: StoredDataset, notes: list[str]) -> pa.Array | None:
    """Return the ids of test rows outside the training data of `reference`, or None. Appends to `notes`."""
    batches = dataset.iter_batches(dataset.configs[0], "test", ["id", "clean"])
    training_index = TrainingRowIndex.from_directory(BUNDLED_MODEL_DIRECTORY)
    selection = select_uncontaminated_rows(batches, {"reference": training_index}, MAX_ROWS)
    total_count, contaminated_count = selection.total_count, selection.contaminated_counts["reference"]
    eligible_count = total_count - contaminated_count
    if eligible_count < MIN_ROWS:
        notes.append(
            f"The reference baseline has no score, because {contaminated_count:,} of the {total_count:,} test rows "
            f"were in its training text, and a score needs {MIN_ROWS} others."
        )
        return None
    sample = f"the {MAX_ROWS:,} with the lowest ids among " if len(selection.ids) < eligible_count else ""
    if contaminated_count:
        notes.append(
            f"The reference baseline was trained on {contaminated_count:,} of the {total_count:,} test rows, "
            f"so every baseline was scored on {sample}the other {eligible_count:,}."
        )
    elif sample:
        notes.append(f"To save time, every baseline was scored on {sample}the {total_count:,} test rows.")
    return selection.ids


def _score_baseline(dataset: StoredDataset, row_ids: pa.Array | None, baseline: str) -> dict[str, dict[str, Any]]:
    """Return the metrics and confidence intervals of one baseline on each config."""
    is_fitted = baseline == "lexicon" and "train" in dataset.splits
    restorer = LexiconRestorer.from_train_split(dataset) if is_fitted else load_restorer(baseline)
    results = {}
    for config in dataset.configs:
        scores = []
        for batch in dataset.iter_batches(config, "test", ["id", "doc_id", "input", "target", "protected"]):
            rows = batch if row_ids is None else batch.filter(pc.is_in(batch["id"], row_ids))
            predictions = restorer.restore(Texts.from_arrow(rows["input"])).to_arrow()
            scores.append(score(rows["input"], rows["target"], predictions, rows["protected"], doc_ids=rows["doc_id"]))
        total = sum(scores[1:], scores[0])
        intervals = {name: interval and list(interval) for name, interval in total.intervals.items()}
        results[config] = total.as_dict() | {"intervals": intervals, "signature": total.signature}
    return results
