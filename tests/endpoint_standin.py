"""A mock OpenAI-compatible endpoint on loopback, whose responses each test defines."""

import json
import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest


def create_completion(content, finish_reason="stop", **message_fields):
    """Return the status, body and headers of a chat completion."""
    choice = {"message": {"role": "assistant", "content": content, **message_fields}, "finish_reason": finish_reason}
    return 200, {"choices": [choice], "usage": {"prompt_tokens": 10, "completion_tokens": 3}}, {}


def add_marks(row):
    return row.replace("si", "și")


class MockEndpoint(ThreadingHTTPServer):
    """Records each request, and calls `respond(request)` for the response's status, body and headers."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _RequestHandler)
        self.url, self.requests = f"http://127.0.0.1:{self.server_port}/v1", []
        self.respond = lambda request: create_completion(f"\n{add_marks(request.row)} ")
        self.shutdown_event = threading.Event()

    @property
    def rows(self):
        return [request.row for request in self.requests]

    def handle_error(self, request, address):
        """Ignore the broken connection of a client that has timed out."""


class _RequestHandler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        row = body["messages"][-1]["content"].rpartition("\n\n")[2]
        self.server.requests.append(
            request := SimpleNamespace(path=self.path, headers=self.headers, body=body, row=row)
        )
        status, content, headers = self.server.respond(request)
        content = content.encode() if isinstance(content, str) else json.dumps(content).encode()
        self.send_response(status)
        for name, value in {"content-type": "application/json", "content-length": len(content), **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)


@pytest.fixture
def endpoint_factory(monkeypatch):
    """A function that starts a new endpoint. All `OPENAI_` environment variables are removed."""
    for name in [name for name in os.environ if name.startswith("OPENAI_")]:
        monkeypatch.delenv(name)
    servers = []

    def start_server():
        servers.append(server := MockEndpoint())
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        return server

    yield start_server
    for server in servers:
        server.shutdown_event.set()
        server.shutdown()
        server.server_close()


@pytest.fixture
def endpoint(endpoint_factory):
    return endpoint_factory()
