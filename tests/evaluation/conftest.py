"""Fixtures that omit the expensive parts of an evaluation from tests of its other parts."""

import pytest

from corpusgen.evaluation import evaluate, inference, preflight
from corpusgen.evaluation.worker import _RequestHandler
from corpusgen.evaluation.worker_client import WorkerClient


class InProcessWorker(WorkerClient):
    """Passes each request to the real handler in this process, which saves importing the model's libraries again."""

    def __init__(self, backend, thread_count):
        self.backend, self.thread_count = backend, thread_count
        self._handler, self._connection = _RequestHandler(), self

    def __exit__(self, *exception_info):
        if self._handler.restorer:
            self._handler.restorer.close()

    def send(self, message):
        self._responses = getattr(self._handler, message[0])(message[1])

    def _receive_message(self, min_timeout=0):
        return next(self._responses)


@pytest.fixture
def _in_process_worker(monkeypatch):
    for module in (inference, preflight):
        monkeypatch.setattr(module, "WorkerClient", InProcessWorker)


@pytest.fixture
def _disabled_figures(monkeypatch):
    for name in ("write_report", "write_paper_files"):
        monkeypatch.setattr(evaluate, name, lambda *arguments: None)
