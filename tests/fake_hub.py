"""A fake Hugging Face Hub on 127.0.0.1, implementing the endpoints that the real clients use.

The `hub` fixture makes it the endpoint of this process and its children. It is also their proxy for every other host,
so a request for an external host is blocked and fails the test.
"""

import base64
import hashlib
import json
import re
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit

import pytest
import yaml

TOKEN = "hf_standInSecret"
REPO = r"(?P<repo>[^/]+/[^/]+)"


@dataclass
class Repository:
    private: bool = False
    commits: dict = field(default_factory=dict)
    """The files of each commit of the main branch, oldest first."""
    pull_requests: list = field(default_factory=list)

    @property
    def head(self):
        return list(self.commits)[-1]

    @property
    def files(self):
        return self.commits[self.head]

    def add_commit(self, files):
        self.commits[sha := hashlib.sha1(repr((list(self.commits), files)).encode()).hexdigest()] = files
        return sha


@dataclass
class PullRequest:
    files: dict
    status: str = "open"


class HttpError(Exception):
    def __init__(self, status, code="", message=""):
        self.response = status, {"error": message or code}, {"X-Error-Code": code, "X-Error-Message": message}


class FakeHub(ThreadingHTTPServer):
    token = TOKEN

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.repositories, self.blobs, self.requests, self.external_requests, self._failures = {}, {}, [], [], []
        self.commit_sizes = []

    def get_environment(self, home):
        """Return environment variables that make this server the clients' endpoint and their proxy for other hosts."""
        environment = {"HF_ENDPOINT": self.url, "HF_HOME": home, "HF_TOKEN": TOKEN, "HF_UPDATE_DOWNLOAD_COUNTS": 0}
        environment |= {"HF_HUB_DISABLE_XET": 1, "HF_HUB_DISABLE_TELEMETRY": 1, "HF_HUB_OFFLINE": 0}
        environment |= {"HF_HUB_CACHE": home / "hub", "HF_DATASETS_CACHE": home / "datasets"}
        # The client's defaults. httpcore2 cannot connect under an inherited timeout of over 24 days.
        environment |= {"HF_HUB_ETAG_TIMEOUT": 10, "HF_HUB_DOWNLOAD_TIMEOUT": 10}
        for name, value in {"http_proxy": self.url, "https_proxy": self.url, "no_proxy": "127.0.0.1"}.items():
            environment[name] = environment[name.upper()] = value
        return {name: str(value) for name, value in environment.items()}

    def put_files(self, repo_id, files, private=False):
        """Commit `files`, a dictionary of bytes or a directory, on top of the repository's current files."""
        if not isinstance(files, dict):
            files = {
                file.relative_to(files).as_posix(): file.read_bytes() for file in files.rglob("*") if file.is_file()
            }
        repository = self.repositories.setdefault(repo_id, Repository(private))
        return repository.add_commit((repository.files if repository.commits else {}) | files)

    def inject_failure(self, request, failure, times=1):
        """Make requests that match a pattern fail with an HTTP status, "html 502", "drop" or "drop reply"."""
        self._failures += [(request, failure)] * times

    def pop_failure(self, request):
        for index, (pattern, failure) in enumerate(self._failures):
            if re.search(pattern, request):
                del self._failures[index]
                return failure
        return None

    def handle_error(self, request, address):
        """Ignore connection errors, since streaming clients disconnect early."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def handle_request(self):
        hub, url = self.server, urlsplit(self.path)
        self.body, self.query = self.rfile.read(int(self.headers.get("Content-Length", 0))), parse_qs(url.query)
        if not self.path.startswith("/"):
            hub.external_requests.append(self.path)
            return self.send_content(403, {})
        hub.requests.append(request := f"{self.command} {unquote(url.path)}")
        failure = hub.pop_failure(request)
        if failure == "html 502":
            return self.send_content(502, b"<html><h1>502 Bad Gateway</h1></html>", {"Content-Type": "text/html"})
        if isinstance(failure, int):
            return self.send_content(failure, {"error": "injected failure"})
        response = None if failure == "drop" else self.route_request(request)
        self.close_connection = bool(failure)
        return None if failure else self.send_content(*response)

    do_GET = do_HEAD = do_POST = do_PUT = do_CONNECT = handle_request  # noqa: N815

    def route_request(self, request):
        routes = {
            "POST /api/repos/create": self.create_repository,
            "POST /api/validate-yaml": self.validate_card,
            f"POST /api/datasets/{REPO}/preupload/(?P<revision>.+)": self.get_upload_modes,
            rf"POST /datasets/{REPO}\.git/info/lfs/objects/batch": self.handle_lfs_batch,
            "PUT /lfs/(?P<oid>.+)": self.store_lfs_object,
            f"POST /api/datasets/{REPO}/commit/(?P<revision>.+)": self.create_commit,
            f"POST /api/datasets/{REPO}/discussions/(?P<number>[0-9]+)/(?P<action>merge|status)": self.end_pull_request,
            f"PUT /api/datasets/{REPO}/settings": self.update_settings,
            f"(?:GET|HEAD) /(?:datasets/)?{REPO}/resolve/(?P<revision>[^/]+)/(?P<path>.+)": self.resolve_file,
            f"GET /api/(?:datasets|models)/{REPO}/tree/(?P<revision>[^/]+)/?(?P<path>.*)": self.list_tree,
            f"POST /api/datasets/{REPO}/paths-info/(?P<revision>[^/]+)": self.get_paths_info,
            f"GET /api/(?:datasets|models)/{REPO}(?:/revision/(?P<revision>[^/]+))?": self.get_repository_info,
        }
        try:
            for pattern, action in routes.items():
                if route_match := re.fullmatch(pattern, request):
                    return action(**route_match.groupdict())
            raise HttpError(404, message=f"the fake Hub has no {request}")
        except HttpError as error:
            return error.response

    def send_content(self, status, content, headers=None):
        content = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(content), **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(content)

    def is_authenticated(self):
        return self.headers.get("Authorization") == f"Bearer {TOKEN}"

    def require_write_access(self, repo=None):
        if not self.is_authenticated():
            raise HttpError(401, message="Invalid credentials in Authorization header")
        return repo and self.get_snapshot(repo)[0]

    def get_snapshot(self, repo, revision=None):
        repository = self.server.repositories.get(repo)
        if repository is None or (repository.private and not self.is_authenticated()):
            raise HttpError(404 if self.is_authenticated() else 401, "RepoNotFound")
        sha = repository.head if revision in (None, "main") else revision
        if sha not in repository.commits:
            raise HttpError(404, "RevisionNotFound")
        return repository, sha, repository.commits[sha]

    def get_branch(self, repo, revision):
        repository = self.require_write_access(repo)
        return repository if revision == "main" else repository.pull_requests[int(revision.split("/")[-1]) - 1]

    def end_pull_request(self, repo, number, action):
        pull_request = self.get_branch(repo, number)
        pull_request.status = "merged" if action == "merge" else json.loads(self.body)["status"]
        if action == "merge":
            self.server.repositories[repo].add_commit(pull_request.files)
        event = {"id": number, "type": "status-change", "createdAt": "2026-01-01T00:00:00.000Z"}
        return 200, {"newStatus": event | {"data": {"status": pull_request.status}}}

    def create_repository(self):
        self.require_write_access()
        fields = json.loads(self.body)
        repo = f"{fields['organization']}/{fields['name']}"
        if not (existed := repo in self.server.repositories):
            self.server.put_files(
                repo, {".gitattributes": b"*.parquet filter=lfs\n"}, fields.get("visibility") == "private"
            )
        return 409 if existed else 200, {"url": f"{self.server.url}/datasets/{repo}"}

    def update_settings(self, repo):
        self.require_write_access(repo).private = json.loads(self.body)["visibility"] == "private"
        return 200, {}

    def validate_card(self):
        header = yaml.safe_load(json.loads(self.body)["content"].split("\n---\n")[0])
        if not isinstance(header, dict):
            return 400, {"errors": [{"message": "no header"}]}
        if "other" in header.get("license", ()) and not re.fullmatch("[a-z0-9.-]+", header.get("license_name", "")):
            return 400, {"errors": [{"message": "license_name is required"}]}
        return 200, {}

    def get_upload_modes(self, repo, revision):
        files, modes = self.get_branch(repo, revision).files, []
        for path in (file["path"] for file in json.loads(self.body)["files"]):
            mode = "lfs" if path.endswith(".parquet") else "regular"
            oid = _compute_oid(path, files[path]) if path in files else None
            modes.append({"path": path, "uploadMode": mode, "shouldIgnore": False, "oid": oid})
        return 200, {"files": modes}

    def handle_lfs_batch(self, repo):
        self.require_write_access(repo)
        objects = json.loads(self.body)["objects"]
        for requested in objects:
            if requested["oid"] not in self.server.blobs:
                requested["actions"] = {"upload": {"href": f"{self.server.url}/lfs/{requested['oid']}"}}
        return 200, {"objects": objects}

    def store_lfs_object(self, oid):
        if hashlib.sha256(self.body).hexdigest() != oid:
            raise HttpError(400, message="the content does not match its oid")
        self.server.blobs[oid] = self.body
        return 200, {}

    def create_commit(self, repo, revision):
        repository, branch = self.require_write_access(repo), self.get_branch(repo, revision)
        files = dict(branch.files)
        self.server.commit_sizes.append(len(self.body.splitlines()) - 1)
        for line in map(json.loads, self.body.splitlines()):
            match line["key"], line["value"]:
                case "header", {"parentCommit": parent} if parent != repository.head:
                    raise HttpError(412, message="A commit has happened since")
                case "file", {"path": path, "content": content}:
                    files[path] = base64.b64decode(content)
                case "lfsFile", {"path": path, "oid": oid}:
                    files[path] = self.server.blobs[oid]
                case "deletedFile", {"path": path} if files.pop(path, None) is None:
                    raise HttpError(404, "EntryNotFound")
        sha, url, pull_request_url = "0" * 40, f"{self.server.url}/datasets/{repo}", None
        if "create_pr" in self.query:
            repository.pull_requests.append(PullRequest(files))
            pull_request_url = f"{url}/discussions/{len(repository.pull_requests)}"
        elif branch is repository:
            sha = repository.add_commit(files)
        else:
            branch.files = files
        return 200, {"commitOid": sha, "commitUrl": f"{url}/commit/{sha}", "pullRequestUrl": pull_request_url}

    def resolve_file(self, repo, revision, path):
        _, sha, files = self.get_snapshot(repo, revision)
        if path not in files:
            return 404, {}, {"X-Error-Code": "EntryNotFound", "X-Repo-Commit": sha}
        content, headers = files[path], {"ETag": f'"{_compute_oid(path, files[path])}"', "X-Repo-Commit": sha}
        if range_match := re.fullmatch(r"bytes=(\d+)-(\d*)", self.headers.get("Range", "")):
            start, last = int(range_match[1]), min(int(range_match[2] or len(content)), len(content) - 1)
            return 206, content[start : last + 1], headers | {"Content-Range": f"bytes {start}-{last}/{len(content)}"}
        return 200, content, headers

    def list_entries(self, repo, revision):
        files = self.get_snapshot(repo, revision)[2]
        directories = {path[: slash.start()] for path in files for slash in re.finditer("/", path)}
        return [{"type": "directory", "path": path, "oid": "0" * 40, "size": 0} for path in sorted(directories)] + [
            {"type": "file", "path": path, "oid": _compute_oid(path, content), "size": len(content)}
            for path, content in sorted(files.items())
        ]

    def list_tree(self, repo, revision, path):
        prefix, is_recursive = f"{path}/" if path else "", self.query.get("recursive", [""])[0].lower() == "true"
        children = [entry for entry in self.list_entries(repo, revision) if entry["path"].startswith(prefix)]
        if not children:
            raise HttpError(404, "EntryNotFound")
        return 200, [entry for entry in children if is_recursive or "/" not in entry["path"][len(prefix) :]]

    def get_paths_info(self, repo, revision):
        requested = parse_qs(self.body.decode())["paths"]
        return 200, [entry for entry in self.list_entries(repo, revision) if entry["path"] in requested]

    def get_repository_info(self, repo, revision):
        repository, sha, files = self.get_snapshot(repo, revision)
        siblings = [{"rfilename": path} for path in files]
        return 200, {"id": repo, "sha": sha, "private": repository.private, "siblings": siblings}


def _compute_oid(path, content):
    if path.endswith(".parquet"):
        return hashlib.sha256(content).hexdigest()
    return hashlib.sha1(b"blob %d\0%b" % (len(content), content)).hexdigest()


@pytest.fixture
def hub(monkeypatch, tmp_path_factory):
    """An empty Hub, with the clients logged in and their caches empty. `hub.put_files` adds repositories."""
    import datasets
    import huggingface_hub
    from huggingface_hub import constants, hf_api

    home = tmp_path_factory.mktemp("huggingface")
    with FakeHub() as hub:
        threading.Thread(target=hub.serve_forever, args=(0.01,), daemon=True).start()
        for name, value in hub.get_environment(home).items():
            monkeypatch.setenv(name, value)
        # Both libraries read the environment once, when they are imported.
        for module, name, value in [
            (constants, "ENDPOINT", hub.url),
            (constants, "HUGGINGFACE_CO_URL_TEMPLATE", hub.url + "/{repo_id}/resolve/{revision}/{filename}"),
            (constants, "HF_HUB_CACHE", str(home / "hub")),
            (constants, "HF_TOKEN_PATH", str(home / "token")),
            (constants, "HF_HUB_DISABLE_XET", True),
            (constants, "HF_HUB_DISABLE_TELEMETRY", True),
            (constants, "HF_HUB_OFFLINE", False),
            (constants, "HF_HUB_ETAG_TIMEOUT", constants.DEFAULT_ETAG_TIMEOUT),
            (hf_api.api, "endpoint", hub.url),
            (datasets.config, "HF_ENDPOINT", hub.url),
            (datasets.config, "HUB_DATASETS_URL", hub.url + "/datasets/{repo_id}/resolve/{revision}/{path}"),
            (datasets.config, "HF_DATASETS_CACHE", home / "datasets"),
            (datasets.config, "DOWNLOADED_DATASETS_PATH", home / "datasets" / "downloads"),
            (datasets.config, "HF_UPDATE_DOWNLOAD_COUNTS", False),
            (datasets.config, "HF_HUB_OFFLINE", False),
            (datasets.config, "USE_PARQUET_EXPORT", False),
        ]:
            monkeypatch.setattr(module, name, value)
        huggingface_hub.close_session()
        huggingface_hub.HfFileSystem.clear_instance_cache()
        yield hub
        huggingface_hub.close_session()
        hub.shutdown()
    assert hub.external_requests == [], "a client tried to reach another host"
