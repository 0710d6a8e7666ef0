"""`evaluate`: run several models on the same rows, and write their scores, timings and predictions."""

import math
import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

from corpusgen.dataset.loading import DatasetLocation, open_dataset
from corpusgen.errors import UserError
from corpusgen.evaluation.inference import FINISHED_KEY, ModelRun, ProgressCallback, RunOptions, run_inference
from corpusgen.evaluation.plan import EvaluationPlan, format_directory_name
from corpusgen.evaluation.postprocessing import VariantScorer
from corpusgen.evaluation.preflight import check_models
from corpusgen.evaluation.response_cache import open_response_cache
from corpusgen.evaluation.results_file import write_results
from corpusgen.evaluation.timing import select_timing_rows
from corpusgen.models.restorer import Track
from corpusgen.models.system_label import GUARD_SUFFIX
from corpusgen.report.html_report import write_report
from corpusgen.report.paper import write_paper_files
from corpusgen.scoring.assessment import Assessment, ScoringOptions
from corpusgen.scoring.findings import Findings, compute_findings
from corpusgen.system.files import lock_directory
from corpusgen.system.limits import count_usable_cpus

REPORT_FILE, PAPER_DIRECTORY, CACHE_DIRECTORY = "report.html", "paper", "replies"


@dataclass(frozen=True)
class Evaluation:
    """The result of `evaluate`."""

    assessments: list[Assessment]
    """One assessment for each config, model and output (raw or projected), in that order."""
    notes: list[str]
    """Sentences that qualify the scores, such as which rows were excluded."""
    output_directory: Path
    findings: Findings
    """The rankings with Holm-corrected tests, the degradation in each sweep, and the Pareto front."""


def evaluate(
    dataset: DatasetLocation,
    models: Sequence[str | Path],
    output_directory: str | Path | None = None,
    *,
    revision: str | None = None,
    configs: Sequence[str] = (),
    split: str = "test",
    limit: int | None = None,
    track: Track = "restore",
    fold_cedillas: bool = False,
    guard: bool | None = None,
    keep_seen: bool = False,
    settings: Mapping[str, object] | None = None,
    threads: int | None = None,
    timing_seconds: float = 20,
    retime: bool = False,
    fresh: bool = False,
    on_progress: ProgressCallback | None = None,
) -> Evaluation:
    """Run models on the same rows of a dataset, score and time them, and write a report. A repeated call resumes.

    Args:
        dataset: A dataset directory or Hub id.
        models: Model specs.
        output_directory: A new or empty directory, or that of an earlier evaluation. The default is
            `out/<dataset name>-evaluation`.
        revision: The branch, tag or commit of a dataset on the Hub.
        configs: The configs to score. The default is all of them.
        split: The split to score.
        limit: The maximum number of rows. Those with the lowest ids are selected.
        track: `restore` scores marks against `target`, and `normalize` scores any correction against `clean`.
        fold_cedillas: Whether to accept ş and ţ for ș and ț.
        guard: Whether to apply the span guard. None uses each model's default, which is on only for trained models.
            True or False applies to every model.
        keep_seen: Whether to retain the rows that a model was trained on.
        settings: Default settings for every spec that accepts them, such as `url` or `prompt`.
        threads: The maximum number of threads for each model. The default is one for each core.
        timing_seconds: The approximate time to spend on timing each model. 0 disables timing.
        retime: Whether to repeat the timings while reusing the cached predictions.
        fresh: Whether to discard these models' cached predictions and timings.
        on_progress: Called with a status message, up to many times per second.

    Returns:
        The assessments, the findings, the notes and the output directory.

    Raises:
        UserError: An argument or spec is invalid, a model or endpoint fails, or `output_directory` is in use.
    """
    if os.name != "posix":
        raise UserError(
            "evaluate needs a POSIX system, such as Linux, macOS or WSL, to run each model in its own process group; "
            "on Windows, save your system's predictions and use `corpusgen score`"
        )
    if retime and not timing_seconds:
        raise UserError("--retime repeats the timings, but --timing-seconds 0 disables them; pass only one")
    if isinstance(models, str | Path) or not models:
        raise UserError(f"models must be a non-empty list of model specs, got {type(models).__name__}")
    if limit is not None and limit < 1:
        raise UserError(f"limit must be at least 1 or None, got {limit}")
    if isinstance(configs, str):
        raise UserError(f"configs must be a list of config names, got the string {configs!r}")
    if threads is not None and threads < 1:
        raise UserError(f"threads must be at least 1 or None, got {threads}")
    if not 0 <= timing_seconds < math.inf:
        raise UserError(f"timing_seconds must be a finite number of at least 0, got {timing_seconds}")
    on_progress = on_progress or (lambda message: None)
    stored = open_dataset(dataset, revision)
    defaults = {"track": track, **(settings or {})}
    plan = EvaluationPlan.from_specs(stored, models, defaults, configs, split, limit, keep_seen)
    directory = Path(output_directory or f"out/{format_directory_name(stored.manifest.name)}-evaluation").expanduser()
    run_options = RunOptions(threads or count_usable_cpus(), timing_seconds, retime, fresh)
    with _lock_output_directory(directory):
        runs = _run_models(plan, run_options, directory / CACHE_DIRECTORY, on_progress)
        on_progress("Scoring")
        scorer = VariantScorer(ScoringOptions(track, fold_cedillas), guard, directory)
        assessments = [each for gold in plan.gold_by_config for run in runs for each in scorer.assess_run(run, gold)]
        notes = [*plan.notes, *_generate_notes(runs, assessments, track, bool(timing_seconds))]
        findings = compute_findings(assessments)
        summary = {"track": track, "guard": guard, "notes": notes, "findings": findings.as_dict()}
        write_results(directory, stored, summary, runs, assessments)
        on_progress("Writing the report")
        write_report(assessments, directory / REPORT_FILE, notes)
        write_paper_files(assessments, directory / PAPER_DIRECTORY)
        for run in runs:
            with open_response_cache(run.cache_path) as cache:
                cache.set_metadata(FINISHED_KEY, "yes")
    return Evaluation(assessments, notes, directory, findings)


def _lock_output_directory(directory: Path) -> AbstractContextManager[object]:
    is_evaluation = (directory / CACHE_DIRECTORY).is_dir()
    if directory.exists() and not is_evaluation and (directory.is_file() or any(directory.iterdir())):
        raise UserError(f"{directory} is neither empty nor an earlier evaluation; choose another --out")
    busy_message = f"another evaluation is writing to {directory}; wait for it, or choose another --out"
    return lock_directory(directory / CACHE_DIRECTORY, busy_message)


def _run_models(
    plan: EvaluationPlan, options: RunOptions, cache_directory: Path, on_progress: ProgressCallback
) -> list[ModelRun]:
    check_models(plan.backends, options, cache_directory, on_progress)
    inputs = [gold.read_column("input").to_pylist() for gold in plan.gold_by_config]
    timing_rows = select_timing_rows(row for rows in inputs for row in rows)
    return [
        run_inference(backend, inputs, timing_rows, options, cache_directory, on_progress) for backend in plan.backends
    ]


def _generate_notes(
    runs: Sequence[ModelRun], assessments: Sequence[Assessment], track: Track, is_timed: bool
) -> Iterator[str]:
    if any(GUARD_SUFFIX in assessment.system for assessment in assessments):
        yield (
            f"{GUARD_SUFFIX} marks a system that includes the span guard, which undoes changes to addresses, code and "
            "foreign words. --guard or --no-guard applies one choice to every model."
        )
    for run in runs:
        backend, name = run.backend, run.backend.name
        yield from (f"{name} {note}." for note in run.notes)
        if run.cached_row_count and (backend.is_remote or backend.is_external):
            yield (
                f"{name} was not run again on {run.cached_row_count:,} row(s) with cached responses. "
                "If it has changed since, pass --fresh."
            )
        if run.traits.track != track and not backend.is_identity:
            yield f"{name} is meant for the {run.traits.track} track, and is scored on the {track} track."
        if is_timed and run.latency is None:
            yield f"{name} has no timings, because there were too few rows to warm it up and time it."
        failures = Counter[str]()
        for assessment in assessments:
            if assessment.extras["model"] == name and assessment.extras["output"] == "raw":
                failures.update(assessment.extras["failed_replies"])
        if failures:
            causes = ", ".join(f"{row_count:,} {cause}" for cause, row_count in failures.most_common())
            hint = " They fail in its raw score, and projection leaves them unchanged." * run.traits.generative
            hint += " The setting max_tokens allows longer responses." * bool(failures["cut off"] and backend.prompt)
            yield f"{name} gave no usable response for {failures.total():,} row(s) over all configs: {causes}.{hint}"
