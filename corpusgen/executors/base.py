"""The interface of every executor."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sized
from pathlib import Path
from typing import Self

from corpusgen.executors.progress import ProgressReporter


class TaskExecutor(ABC):
    """Maps functions over items. Use it as a context manager, which stops its workers on exit."""

    def __init__(self) -> None:
        self._progress = ProgressReporter()

    def map[I, R](
        self,
        function: Callable[[I], R],
        items: Iterable[I],
        *,
        description: str,
        total: int | None = None,
        long_running: bool = False,
    ) -> Iterator[R]:
        """Call a function on each item lazily, with a bounded number of pending tasks.

        If a cluster loses its connection to a worker, a task may run twice, even concurrently.

        Args:
            function: The task. It must be picklable, as must the items and results.
            items: The argument of each task.
            description: The label of the progress bar.
            total: The number of items, if `items` has no length.
            long_running: Whether each task takes seconds, so that workers should start immediately.

        Yields:
            The result of each item, in order.

        Raises:
            ChildProcessError: A worker was killed.
        """
        if total is None and isinstance(items, Sized):
            total = len(items)
        yield from self._progress.track_results(
            self._run_tasks(function, iter(items), long_running), description, total
        )

    def release_workers(self) -> None:  # noqa: B027
        """Stop idle local workers to free their memory. A later `map` starts them again."""

    def restart_workers(self) -> None:  # noqa: B027
        """Replace running local workers with new ones, to free the tables that earlier tasks loaded."""

    def check_shared_directory(self, directory: Path) -> None:  # noqa: B027
        """Raise `UserError` unless every worker can access `directory`."""

    @abstractmethod
    def _run_tasks[I, R](self, function: Callable[[I], R], items: Iterator[I], long_running: bool) -> Iterator[R]: ...

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._progress.close()
