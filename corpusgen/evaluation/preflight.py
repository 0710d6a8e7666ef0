"""Preflight checks that every model can run, before any inference starts."""

from collections.abc import Sequence
from pathlib import Path

from corpusgen.evaluation.inference import ProgressCallback, RunOptions, get_cache_path
from corpusgen.evaluation.response_cache import open_response_cache
from corpusgen.evaluation.worker_client import WorkerClient
from corpusgen.models.backends import Backend

TRIAL_ROW = "Maine plecam la munte."
"""The row of a trial run. It is not a dataset row, because timing needs rows that the model has not processed."""


def check_models(
    backends: Sequence[Backend], options: RunOptions, cache_directory: Path, on_progress: ProgressCallback
) -> None:
    """Raise the `UserError` of any model that cannot run, before inference starts for any other model.

    The first model is not checked, because it is about to run.
    """
    for backend in backends[1:]:
        on_progress(f"{backend.name}: checking")
        backend.verify_installation()
        if backend.needs_trial_run:
            with WorkerClient(backend, options.thread_count) as worker:
                # An endpoint whose responses are cached may no longer be online.
                may_be_offline = backend.is_remote and not options.fresh
                if not (may_be_offline and _has_cached_predictions(get_cache_path(cache_directory, worker))):
                    list(worker.iter_predictions([TRIAL_ROW]))


def _has_cached_predictions(path: Path) -> bool:
    with open_response_cache(path, verify=True) as cache:
        return cache.has_predictions()
