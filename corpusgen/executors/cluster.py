"""The executor for a Dask cluster."""

import os
from collections import deque
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from corpusgen.errors import UserError
from corpusgen.executors.base import TaskExecutor


class DaskExecutor(TaskExecutor):
    """Runs tasks on the workers of a Dask scheduler, which must access every file of a task under the same path."""

    def __init__(self, address: str, timeout: float = 20) -> None:
        super().__init__()
        try:
            import distributed
        except ImportError:
            raise UserError("--scheduler needs Dask: install corpusgen-ro with its `cluster` extra") from None
        connect: Callable[..., Any] = distributed.Client
        try:
            self.client = connect(address, timeout=timeout, set_as_default=False)
        except (OSError, ValueError) as error:
            raise UserError(f"cannot connect to a Dask scheduler at {address}: {error}") from None
        try:
            self.client.wait_for_workers(1, timeout=timeout)
        except TimeoutError:
            self.client.close()
            raise UserError(f"the Dask scheduler at {address} has no workers; start one with `dask worker`") from None

    def check_shared_directory(self, directory: Path) -> None:
        if workers_without_access := [
            worker for worker, has_access in self.client.run(os.path.isdir, str(directory)).items() if not has_access
        ]:
            raise UserError(
                f"Dask worker {workers_without_access[0]} cannot access {directory}; "
                "set --out to a path mounted on every worker"
            )

    def _run_tasks[I, R](self, function: Callable[[I], R], items: Iterator[I], long_running: bool) -> Iterator[R]:
        from distributed import KilledWorker
        from distributed.client import FutureCancelledError

        pending_futures: deque[Any] = deque()
        max_pending = 0
        try:
            for index, item in enumerate(items):
                if index % 32 == 0:  # The number of workers can change.
                    max_pending = 3 * max(1, sum(self.client.nthreads().values()))
                # The item is wrapped because Dask would traverse a list, tuple or dict to search for tasks.
                pending_futures.append(
                    self.client.submit(_BoundTask(function, item), key=f"corpusgen-{os.urandom(12).hex()}")
                )
                while len(pending_futures) >= max_pending:
                    yield pending_futures.popleft().result()
            while pending_futures:
                yield pending_futures.popleft().result()
        except (KilledWorker, FutureCancelledError) as error:
            raise ChildProcessError(
                f"the Dask cluster failed to complete a task; run the command again. {error}"
            ) from None

    def __exit__(self, *error: object) -> None:
        super().__exit__(*error)
        self.client.close()


class _BoundTask[I, R]:
    def __init__(self, function: Callable[[I], R], item: I) -> None:
        self.function, self.item = function, item

    def __call__(self) -> R:
        return self.function(self.item)
