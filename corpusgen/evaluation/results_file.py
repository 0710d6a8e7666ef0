"""`results.json`: the machine-readable results of an evaluation."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from corpusgen import __version__
from corpusgen.dataset.loading import StoredDataset
from corpusgen.evaluation.inference import ModelRun
from corpusgen.scoring.assessment import Assessment
from corpusgen.system.files import write_file_atomically

RESULTS_FILE = "results.json"


def write_results(
    directory: Path,
    dataset: StoredDataset,
    summary: Mapping[str, object],
    runs: Sequence[ModelRun],
    assessments: Sequence[Assessment],
) -> None:
    """Write `results.json` to `directory`, with the entries of `summary` at its top level."""
    results = {
        "corpusgen": __version__,
        "dataset": dataset.manifest.name,
        "digest": dataset.digest,
        "commit": dataset.commit,
        "split": assessments[0].gold.split,
        "rows": assessments[0].gold.row_count,
        **summary,
        "models": [*map(_serialize_run, runs)],
        "scores": [assessment.as_dict() for assessment in assessments],
    }
    write_file_atomically(directory / RESULTS_FILE, json.dumps(results, ensure_ascii=False, indent=1) + "\n")


def _serialize_run(run: ModelRun) -> dict[str, Any]:
    backend = run.backend
    entry: dict[str, Any] = {"name": backend.name, "form": backend.form}
    if backend.prompt:
        entry["model"] = Path(backend.target).name if Path(backend.target).is_dir() else backend.target
    return entry | {
        "identity": run.cache_path.stem,
        **asdict(run.traits),
        "prompt": backend.prompt and asdict(backend.prompt),
        "saved_replies": run.cached_row_count,
        "latency": run.latency and run.latency.model_dump(),
    }
