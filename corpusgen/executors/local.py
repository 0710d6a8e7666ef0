"""Executors that run tasks on this machine."""

import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from itertools import chain, islice
from multiprocessing.context import SpawnContext, SpawnProcess
from types import ModuleType

from corpusgen.executors.base import TaskExecutor

_WORKER_STARTUP_SECONDS = 1.0
"""The approximate time to start workers and import Arrow and Numba in them."""


class SerialExecutor(TaskExecutor):
    """Runs one task at a time in this process."""

    def _run_tasks[I, R](self, function: Callable[[I], R], items: Iterator[I], long_running: bool) -> Iterator[R]:
        return map(function, items)


class ProcessExecutor(TaskExecutor):
    """Runs tasks in a process pool, which starts only after a job has run for `_WORKER_STARTUP_SECONDS`."""

    def __init__(self, worker_count: int) -> None:
        super().__init__()
        self._worker_count = worker_count
        self._pool: ProcessPoolExecutor | None = None

    def _run_tasks[I, R](self, function: Callable[[I], R], items: Iterator[I], long_running: bool) -> Iterator[R]:
        if self._pool is None and not long_running:
            # The first task is not timed: it compiles kernels and caches them for the workers.
            yield from map(function, islice(items, 1))
            deadline = time.monotonic() + _WORKER_STARTUP_SECONDS
            for item in items:
                yield function(item)
                if time.monotonic() > deadline:
                    break
        if len(next_items := list(islice(items, 2))) < 2:
            yield from map(function, next_items)
            return
        self._pool = self._pool or self._create_pool()
        try:
            yield from self._pool.map(function, chain(next_items, items), buffersize=3 * self._worker_count)
        except BrokenProcessPool:
            raise ChildProcessError(
                "a worker process was killed, perhaps for lack of memory; run the command again, "
                "with fewer --workers if that was the cause"
            ) from None

    def release_workers(self) -> None:
        if self._pool is not None:
            self._pool.shutdown(cancel_futures=True)
            self._pool = None

    def restart_workers(self) -> None:
        if self._pool is not None:
            self.release_workers()
            self._pool = self._create_pool()

    def _create_pool(self) -> ProcessPoolExecutor:
        # Forking is unsafe once Arrow or polars has started threads.
        return ProcessPoolExecutor(self._worker_count, _WorkerContext(), _initialize_worker)

    def __exit__(self, *error: object) -> None:
        super().__exit__(*error)
        if self._pool is not None and error[0] is not None:
            self._pool.kill_workers()
        self.release_workers()


class _WorkerProcess(SpawnProcess):
    """A spawned process that does not run the user's script again, so the script needs no `__main__` guard."""

    def start(self) -> None:
        main_module = sys.modules["__main__"]
        # A worker can unpickle a step that the script defines only by importing the script.
        if not any(map(_is_script_subclass, list(vars(main_module).values()))):
            sys.modules["__main__"] = ModuleType("__main__")
        try:
            super().start()
        finally:
            sys.modules["__main__"] = main_module


class _WorkerContext(SpawnContext):
    Process = _WorkerProcess


def _is_script_subclass(value: object) -> bool:
    """Return whether `value` is a subclass of a corpusgen class that is defined in the main script."""
    modules = [base.__module__ for base in value.__mro__] if isinstance(value, type) else []
    return "__main__" in modules and any(module.startswith("corpusgen.") for module in modules)


def _initialize_worker() -> None:
    # The pool already has one worker per core.
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", POLARS_MAX_THREADS="1")
    # The terminal sends SIGINT to every process in the group; only the parent reports it.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)
