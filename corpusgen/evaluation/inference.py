"""Running one model on the rows that are not yet cached."""

import json
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from corpusgen.evaluation.response_cache import ResponseCache, open_response_cache
from corpusgen.evaluation.timing import LatencyTimer
from corpusgen.evaluation.worker_client import WorkerClient
from corpusgen.models.backends import Backend
from corpusgen.models.restorer import Traits
from corpusgen.scoring.inputs.predictions import Latency

type ProgressCallback = Callable[[str], None]
"""Receives a status message, up to many times per second."""

FINISHED_KEY = "finished"
"""The metadata key that marks a response cache whose evaluation has completed."""
_NOTES_KEY = "notes"


@dataclass(frozen=True, slots=True)
class RunOptions:
    """The options of `evaluate` that control how each model runs."""

    thread_count: int
    timing_seconds: float
    """The approximate time to spend on timing each model. 0 disables timing."""
    retime: bool
    fresh: bool


@dataclass(frozen=True, slots=True)
class ModelRun:
    """A model whose predictions for every row are in its response cache."""

    backend: Backend
    traits: Traits
    latency: Latency | None
    cache_path: Path
    cached_row_count: int
    """The number of rows that were already cached when the run started."""
    notes: list[str]
    """The restorer's notes on its predictions. Each completes a sentence that starts with its name."""


def get_cache_path(cache_directory: Path, worker: WorkerClient) -> Path:
    """Return the path of the response cache of a loaded model."""
    return cache_directory / f"{worker.identity[:32]}.sqlite"


def run_inference(
    backend: Backend,
    inputs: Sequence[Sequence[str]],
    timing_rows: Sequence[str],
    options: RunOptions,
    cache_directory: Path,
    on_progress: ProgressCallback,
) -> ModelRun:
    """Time a model, then predict the uncached rows. Timing is first, so that no cache inside the model affects it.

    Args:
        backend: The model.
        inputs: The input rows of each config.
        timing_rows: The rows to time it on.
        options: Threads, timing budget and cache policy.
        cache_directory: The directory of response caches.
        on_progress: Receives status messages.

    Returns:
        The model's traits, latency and response cache.
    """
    on_progress(f"{backend.name}: loading")
    with WorkerClient(backend, options.thread_count) as worker, ExitStack() as stack:
        cache_path = get_cache_path(cache_directory, worker)
        if options.fresh:
            cache_path.unlink(missing_ok=True)
        cache = stack.enter_context(open_response_cache(cache_path, verify=True))
        # An external system may have untracked dependencies, so a completed cache is reused only on request.
        is_cache_unsafe = backend.is_external and not backend.options.version and not options.retime
        if is_cache_unsafe and cache.get_metadata(FINISHED_KEY):
            cache.clear()
        latency, distinct_rows = None, {row for rows in inputs for row in rows}
        cached_row_count = cache.count_cached_rows(distinct_rows)
        if options.timing_seconds:
            on_progress(f"{backend.name}: timing")
            latency = LatencyTimer(worker, cache, timing_rows, options.timing_seconds).get_latency(options.retime)
        _predict_uncached_rows(worker, cache, inputs, distinct_rows, on_progress)
        notes = sorted({*json.loads(cache.get_metadata(_NOTES_KEY) or "[]"), *worker.send_request("list_notes", None)})
        cache.set_metadata(_NOTES_KEY, json.dumps(notes))
    return ModelRun(backend, worker.traits, latency, cache_path, cached_row_count, notes)


def _predict_uncached_rows(
    worker: WorkerClient,
    cache: ResponseCache,
    inputs: Sequence[Sequence[str]],
    distinct_rows: set[str],
    on_progress: ProgressCallback,
) -> None:
    """Predict in batches that grow while they are fast, which limits both start-up cost and loss on interruption."""
    backend, batch_size = worker.backend, worker.backend.min_batch_size
    completed_count = cache.count_cached_rows(distinct_rows)
    for rows in inputs:
        pending_rows = [row for row in dict.fromkeys(rows) if cache.get_prediction(row) is None]
        if worker.traits.generative and not (backend.is_remote or backend.is_external):
            pending_rows.sort(key=len)  # A batch takes as long as its longest response.
        offset = 0
        while batch := pending_rows[offset : offset + batch_size]:
            start = time.monotonic()
            on_progress(f"{backend.name}: {completed_count:,} of {len(distinct_rows):,} rows")
            for predictions, _ in worker.iter_predictions(batch):
                cache.add_predictions(predictions)
                completed_count += len(predictions)
                on_progress(f"{backend.name}: {completed_count:,} of {len(distinct_rows):,} rows")
            offset += len(batch)
            if time.monotonic() - start < backend.target_batch_seconds:
                batch_size = min(2 * batch_size, backend.max_batch_size)
            else:
                batch_size = max(batch_size // 2, backend.min_batch_size)
