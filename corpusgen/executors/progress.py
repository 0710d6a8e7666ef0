"""Progress reporting on standard error: bars on a terminal, periodic log lines otherwise."""

import time
from collections.abc import Iterator

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn, TimeRemainingColumn

_LOG_INTERVAL_SECONDS = 10.0


class ProgressReporter:
    """Displays the progress of one or more iterators."""

    def __init__(self) -> None:
        self._bars = Progress(
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            MofNCompleteColumn(),
            TimeElapsedColumn(),
            TimeRemainingColumn(),
            console=Console(stderr=True, markup=False, highlight=False),
            transient=True,
            redirect_stdout=False,
            refresh_per_second=4,
        )

    def track_results[R](self, results: Iterator[R], description: str, total: int | None) -> Iterator[R]:
        """Yield each of `results`, reporting their count out of `total` under the label `description`."""
        console = self._bars.console
        bar = self._bars.add_task(description, total=total)
        if console.is_interactive:
            self._bars.start()
        last_log_time = time.monotonic()
        try:
            for completed_count, result in enumerate(results, start=1):
                self._bars.advance(bar)
                if not console.is_interactive and time.monotonic() - last_log_time > _LOG_INTERVAL_SECONDS:
                    console.print(f"{description}: {completed_count}/{total or '?'}")
                    last_log_time = time.monotonic()
                yield result
        finally:
            self._bars.remove_task(bar)
            if not self._bars.tasks:
                self.close()

    def close(self) -> None:
        """Remove the bars from the terminal."""
        self._bars.live.stop()
