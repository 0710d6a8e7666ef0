"""The worker process that runs one model, so that its load time and memory are measured in isolation."""

import hashlib
import os
import signal
import sys
import threading
import time
import traceback
from collections.abc import Iterator
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any

from corpusgen import __version__
from corpusgen.arrays.kernels import set_kernel_mode
from corpusgen.arrays.texts import Texts
from corpusgen.errors import UserError
from corpusgen.models.backends import Backend
from corpusgen.models.restorer import Prediction, Traits
from corpusgen.system.memory import get_peak_memory_bytes
from corpusgen.system.redaction import redact_secrets

SHUTDOWN_TIMEOUT_SECONDS = 3.0
"""The timeout for a model's cleanup, after which the worker is killed."""


class _RequestHandler:
    """Each public method handles the request of the same name, and yields the response messages."""

    def __init__(self) -> None:
        self.restorer: Any = None

    def load_model(self, backend: Backend) -> Iterator[tuple[str, Traits, float]]:
        start = time.perf_counter()
        self.restorer = backend.load()
        load_seconds = time.perf_counter() - start
        identity = __version__, backend.form, backend.options.version, backend.get_identity(self.restorer)
        yield hashlib.sha256(ascii(identity).encode()).hexdigest(), self.restorer.traits, load_seconds

    def predict_rows(self, rows: list[str]) -> Iterator[tuple[dict[int, Prediction], float]]:
        start = time.perf_counter()
        for predictions in self.restorer.iter_predictions(Texts.from_strings(rows)):
            yield predictions, time.perf_counter() - start

    def select_kernel_mode(self, mode: Any) -> Iterator[None]:
        set_kernel_mode(mode)
        yield None

    def list_notes(self, _: None) -> Iterator[list[str]]:
        yield getattr(self.restorer, "notes", [])

    def start_persistent_process(self, row: str) -> Iterator[float | None]:
        yield self.restorer.start_persistent_process(row)

    def finish_timing(self, is_subprocess: bool) -> Iterator[int]:
        """Stop any persistent process, and yield the model's peak memory in bytes."""
        if is_subprocess:
            self.restorer.close()
        yield self.restorer.peak_memory_bytes if is_subprocess else get_peak_memory_bytes(os.getpid())


def _terminate_on_eof(parent_pipe: int) -> None:
    """Terminate this process group when `parent_pipe` closes, which also happens if the parent is killed."""
    os.read(parent_pipe, 1)
    signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)
    time.sleep(SHUTDOWN_TIMEOUT_SECONDS)
    os.killpg(0, signal.SIGKILL)


def serve_requests(descriptor: int) -> None:
    """Handle the parent's requests on the connection `descriptor` until standard input closes."""
    os.set_inheritable(descriptor, False)
    connection, handler, parent_pipe = Connection(descriptor), _RequestHandler(), os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    threading.Thread(target=_terminate_on_eof, args=(parent_pipe,), daemon=True).start()
    try:
        while True:
            request, argument = connection.recv()
            try:
                for message in getattr(handler, request)(argument):
                    connection.send(message)
            except (UserError, OSError) as error:
                connection.send(UserError(str(error)))
            except Exception:
                connection.send(RuntimeError(redact_secrets(traceback.format_exc())))
    except EOFError, OSError:
        time.sleep(SHUTDOWN_TIMEOUT_SECONDS)  # Wait for SIGTERM, so that it does not interrupt the cleanup.
    finally:
        with suppress(BaseException):
            signal.signal(signal.SIGTERM, signal.SIG_IGN)
            sys.stdout.flush()
            handler.restorer.close()
        # This also ends pending requests, and any process that a user's function has started.
        os.killpg(0, signal.SIGKILL)


if __name__ == "__main__":
    serve_requests(int(sys.argv.pop()))  # A user's module may parse `sys.argv` when it is imported.
