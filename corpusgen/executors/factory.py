"""Selection of an executor from the options `--workers` and `--scheduler`."""

from corpusgen.errors import UserError
from corpusgen.executors.base import TaskExecutor
from corpusgen.executors.cluster import DaskExecutor
from corpusgen.executors.local import ProcessExecutor, SerialExecutor
from corpusgen.system.limits import count_usable_cpus, get_memory_limit_bytes

_MAIN_PROCESS_BYTES = 1 << 30
_WORKER_BYTES = 600 << 20
"""The memory to allow for each worker of a build."""


def create_executor(workers: int | None = None, scheduler: str | None = None) -> TaskExecutor:
    """Create the executor for a job.

    Args:
        workers: The number of local processes. None uses `get_default_worker_count()`.
        scheduler: The address of a Dask scheduler.

    Returns:
        The executor, to be used as a context manager.

    Raises:
        UserError: Both arguments are set, or the scheduler is unreachable.
    """
    if workers is not None and workers < 1:
        raise UserError(f"workers must be at least 1 or None, got {workers}")
    if scheduler is not None:
        if workers is not None:
            raise UserError("pass --workers or --scheduler, not both: a cluster has its own workers")
        return DaskExecutor(scheduler)
    workers = workers or get_default_worker_count()
    return SerialExecutor() if workers == 1 else ProcessExecutor(workers)


def get_default_worker_count() -> int:
    """Return one worker per usable CPU, or as many as fit in the memory limit if that is fewer."""
    return max(1, min(count_usable_cpus(), (get_memory_limit_bytes() - _MAIN_PROCESS_BYTES) // _WORKER_BYTES))
