"""The parent's proxy for a model that runs in a worker process."""

import math
import os
import signal
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from multiprocessing import Pipe
from typing import Any, Self

from corpusgen.errors import UserError
from corpusgen.evaluation import worker
from corpusgen.models.backends import Backend
from corpusgen.models.restorer import Prediction, Traits

_THREAD_VARIABLES = (
    *("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"),
    *("NUMBA_NUM_THREADS", "POLARS_MAX_THREADS", "RAYON_NUM_THREADS"),
)
# Loading may include a download.
_MIN_LOAD_TIMEOUT_SECONDS = 300


class WorkerClient:
    """A context manager that loads a model in a new process on entry, and ends that process on exit."""

    identity: str
    """A digest of the known inputs that determine the model's predictions."""
    traits: Traits
    load_seconds: float

    def __init__(self, backend: Backend, thread_count: int) -> None:
        self.backend, self.thread_count = backend, thread_count
        self._connection, child_connection = Pipe()
        with child_connection:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", worker.__name__, str(child_connection.fileno())],
                stdin=subprocess.PIPE,
                stdout=2,  # Standard output is reserved for the results.
                pass_fds=[child_connection.fileno()],
                env=os.environ | dict.fromkeys(_THREAD_VARIABLES, str(thread_count)),
                start_new_session=True,
            )

    def __enter__(self) -> Self:
        try:
            self._connection.send(("load_model", self.backend))
            self.identity, self.traits, self.load_seconds = self._receive_message(_MIN_LOAD_TIMEOUT_SECONDS)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *exception_info: object) -> None:
        with suppress(subprocess.TimeoutExpired):
            self._process.communicate(timeout=worker.SHUTDOWN_TIMEOUT_SECONDS)
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
        self._connection.close()

    def iter_predictions(self, rows: Sequence[str]) -> Iterator[tuple[dict[str, Prediction], float]]:
        """Yield the predictions for distinct `rows` as they complete, with the model's elapsed seconds."""
        self._connection.send(("predict_rows", rows))
        pending_count = len(rows)
        while pending_count:
            predictions, elapsed_seconds = self._receive_message()
            pending_count -= len(predictions)
            yield {rows[index]: prediction for index, prediction in predictions.items()}, elapsed_seconds

    def send_request(self, request: str, argument: object) -> Any:
        """Call the worker's handler `request` with `argument`, and return its response."""
        self._connection.send((request, argument))
        return self._receive_message()

    def _receive_message(self, min_timeout: float = 0) -> Any:
        timeout = max(self.backend.response_timeout or math.inf, min_timeout)
        elapsed, poll_interval = 0.0, min(timeout, 1)
        with suppress(EOFError, ConnectionError):
            while not self._connection.poll(poll_interval):
                if self._process.poll() is not None:
                    raise EOFError  # A descendant of the worker holds the connection open.
                if (elapsed := elapsed + poll_interval) >= timeout:
                    raise UserError(
                        f"{self.backend.name} timed out after {timeout:g} s, and was killed; "
                        "increase timeout if it is slow"
                    )
            if isinstance(message := self._connection.recv(), Exception):
                raise message
            return message
        raise UserError(
            f"the process of {self.backend.name} died (status {self._process.wait()}), perhaps for lack of memory"
        )
