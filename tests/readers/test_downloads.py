import gzip
import hashlib
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from corpusgen.errors import UserError
from corpusgen.readers import downloads
from corpusgen.readers.registry import resolve_sources
from corpusgen.readers.source import Source

TEXT = "Țara își așteaptă oaspeții.\n"
CONTENT = gzip.compress(TEXT.encode(), mtime=0)
SHA256 = hashlib.sha256(CONTENT).hexdigest()


class ScriptedHandler(BaseHTTPRequestHandler):
    """Serves `CONTENT`, after one faulty response for each item of `server.faults`."""

    def do_GET(self):
        self.server.paths.append(self.path)
        fault = self.server.faults.pop(0) if self.server.faults else None
        self.send_response(fault if isinstance(fault, int) else 200)
        self.send_header("Content-Length", str(len(CONTENT)))
        self.end_headers()
        self.wfile.write({"truncated": CONTENT[:9], "corrupt": CONTENT[::-1]}.get(fault, CONTENT))

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def isolated_environment(tmp_path, monkeypatch):
    monkeypatch.setattr(downloads, "get_cache_directory", lambda _: tmp_path)
    monkeypatch.setattr("pooch.core.time", type("Clock", (), {"sleep": staticmethod(lambda _: None)}))
    for name in ("http_proxy", "all_proxy", "no_proxy", "corpusgen_mirror"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), ScriptedHandler) as server:
        server.paths, server.faults, server.url = [], [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def closed_url():
    """A loopback URL whose port is reserved and refuses connections."""
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{reserved.getsockname()[1]}"


def read_texts(path, **keys):
    [source] = resolve_sources([Source(path=path, **keys)])
    return [text for records in source.read_records() for text in records.table["text"].to_pylist()]


def test_pinned_url_is_downloaded_once(server):
    for _ in range(2):
        assert read_texts(f"{server.url}/a.txt.gz", sha256=SHA256.upper()) == [TEXT]
    assert server.paths == ["/a.txt.gz"]


def test_pinned_url_corrupt_cache_is_replaced(server):
    downloads.fetch_pinned_file(f"{server.url}/a.txt.gz", SHA256).write_bytes(b"x")
    assert read_texts(f"{server.url}/a.txt.gz", sha256=SHA256) == [TEXT]


@pytest.mark.parametrize("fault", ["truncated", "corrupt", 503])
def test_pinned_url_transient_failure_is_retried(server, fault):
    server.faults = [fault] * downloads.RETRY_COUNT
    assert read_texts(f"{server.url}/a.txt.gz", sha256=SHA256) == [TEXT]


@pytest.mark.parametrize(
    ("fault", "message", "request_count"),
    [("truncated", "in 3 attempts", 3), ("corrupt", f"is not {SHA256}", 3), (503, "status 503", 3), (404, "404", 1)],
)
def test_pinned_url_persistent_failure(server, tmp_path, capfd, fault, message, request_count):
    server.faults = [fault] * 9
    with pytest.raises(UserError, match=rf"a\.txt\.gz: .*{message}") as error:
        read_texts(f"{server.url}/a.txt.gz?token=secret", sha256=SHA256)
    assert "secret" not in str(error.value) + capfd.readouterr().err
    assert (len(server.paths), list(tmp_path.iterdir())) == (request_count, [])


def test_pinned_url_without_connection(closed_url):
    with pytest.raises(UserError, match=r"ConnectionError.*CORPUSGEN_MIRROR"):
        read_texts(f"{closed_url}/a.txt.gz", sha256=SHA256)


def test_mirror_url_replaces_scheme_and_host(server, closed_url, monkeypatch):
    monkeypatch.setenv("CORPUSGEN_MIRROR", f"{server.url}/mirror/")
    assert read_texts(f"{closed_url}/owner/a.txt.gz", sha256=SHA256) == [TEXT]
    assert server.paths == ["/mirror/owner/a.txt.gz"]


def test_mirror_directory_is_verified(closed_url, file_factory, tmp_path, monkeypatch):
    monkeypatch.setenv("CORPUSGEN_MIRROR", str(tmp_path / "mirror"))
    url = f"{closed_url}/owner/a%20b.txt.gz"
    with pytest.raises(UserError, match="no such file; CORPUSGEN_MIRROR"):
        read_texts(url, sha256=SHA256)
    file_factory("mirror/owner/a b.txt.gz", CONTENT[::-1])
    with pytest.raises(UserError, match=f"not {SHA256}"):
        read_texts(url, sha256=SHA256)
    file_factory("mirror/owner/a b.txt.gz", CONTENT)
    assert read_texts(url, sha256=SHA256) == [TEXT]


@pytest.mark.parametrize("sha256", [SHA256, None])
def test_url_uses_environment_proxy(server, closed_url, monkeypatch, sha256):
    monkeypatch.setenv("http_proxy", server.url)
    assert read_texts(f"{closed_url}/a.txt.gz", sha256=sha256) == [TEXT]
    assert set(server.paths) == {f"{closed_url}/a.txt.gz"}


def test_unpinned_url_has_no_total_timeout(server):
    [source] = resolve_sources([Source(path=f"{server.url}/a.txt.gz")])
    timeout = source.files[0].filesystem.client_kwargs["timeout"]
    assert (timeout.total, timeout.sock_read) == (None, downloads.READ_TIMEOUT_SECONDS)


def test_unpinned_url_dropped_connection(server):
    [source] = resolve_sources([Source(path=f"{server.url}/a.txt.gz")])
    server.faults = ["truncated"] * 9
    with pytest.raises(UserError, match=r"a\.txt\.gz: cannot be read"):
        list(source.read_records())


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("https://host/a/b.txt", "https://host/a/b.txt"),
        ("https://u:p@host/b.txt", "b.txt"),
        ("http://h/b.txt?k", "b.txt"),
    ],
)
def test_to_public_dict_pinned_url(url, expected):
    public = Source(files=[{"path": url, "sha256": SHA256}]).to_public_dict()
    assert public == {"files": [{"path": expected, "sha256": SHA256}]}
