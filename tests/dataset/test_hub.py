"""Publishing and loading with the real clients against the fake Hub."""

import json
import subprocess
import sys

import datasets
import pytest
from huggingface_hub import DatasetCard

import corpusgen
from benchmarks.quality.faults import read_directory_files
from corpusgen.dataset.loading import open_dataset
from corpusgen.errors import UserError
from corpusgen.resources import CORPUS_DIRECTORY
from tests.small_builds import build_small_dataset

REPO = "someone/small"

# huggingface_hub's own use of httpx.
pytestmark = pytest.mark.filterwarnings("ignore:Use 'content=<...>':DeprecationWarning")


@pytest.fixture(autouse=True)
def _disabled_sleep(monkeypatch):
    monkeypatch.setattr("time.sleep", lambda seconds: None)


@pytest.fixture
def publish_cli(hub, small_dataset, in_process_cli):
    def run_command(*options):
        result = in_process_cli("publish", small_dataset, REPO, "--workers", 1, *options)
        assert hub.token not in result.stdout + result.stderr
        assert str(small_dataset) not in result.stdout + result.stderr
        return result

    return run_command


def read_rows(directory, config="hurried", split="test"):
    return [row | {"split": split} for row in open_dataset(directory).read(config, split).to_pylist()]


def get_published_files(hub):
    return {path: content for path, content in hub.repositories[REPO].files.items() if path != ".gitattributes"}


def test_publish_creates_one_private_commit_of_manifest_files(hub, small_dataset, publish_cli):
    built_files = read_directory_files(small_dataset)
    (small_dataset / "notes.txt").write_text("private")
    (small_dataset / "hurried" / "mine.parquet").write_text("private")
    result = publish_cli()
    repository = hub.repositories[REPO]
    assert result.stdout == f"Published {REPO} (private) at revision {repository.head}\n"
    assert (repository.private, len(repository.commits), get_published_files(hub)) == (True, 2, built_files)
    assert publish_cli().stdout == result.stdout


def test_published_rows_load_and_stream(hub, small_dataset, publish_cli, in_process_cli):
    publish_cli()
    assert datasets.load_dataset(REPO, "hurried", split="test").to_list() == read_rows(small_dataset)
    assert list(datasets.load_dataset(REPO, split="train", streaming=True)) == read_rows(
        small_dataset, "stripped", "train"
    )
    assert corpusgen.load(REPO, "hurried", split="test").to_list() == read_rows(small_dataset)
    assert list(corpusgen.load(REPO, "hurried", split="test", streaming=True)) == read_rows(small_dataset)
    assert read_rows(REPO) == read_rows(small_dataset)
    assert in_process_cli("verify", REPO).returncode == 0


def test_score_accepts_hub_id_with_revision(hub, small_dataset, in_process_cli, tmp_path):
    first_commit, predictions = hub.put_files(REPO, small_dataset), tmp_path / "predictions.jsonl"
    predictions.write_text(
        "".join(json.dumps({"id": row["id"], "prediction": row["target"]}) + "\n" for row in read_rows(small_dataset))
    )
    build_small_dataset(small_dataset, seed=4)
    hub.put_files(REPO, small_dataset)
    result = in_process_cli("score", f"{REPO}@{first_commit}", predictions, "--config", "hurried", "--json")
    assert '"candidate_accuracy": 1.0' in result.stdout


def test_load_dataset_works_without_corpusgen(hub, small_dataset):
    hub.put_files(REPO, small_dataset)
    script = f"""
import json, sys
sys.modules["corpusgen"] = None
import datasets
datasets.config.USE_PARQUET_EXPORT = False
print(json.dumps(datasets.load_dataset("{REPO}", "hurried", split="test").to_list()))
"""
    assert json.loads(
        subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout
    ) == read_rows(small_dataset)


def test_republish_deletes_only_stale_shards(hub, small_dataset, publish_cli, in_process_cli):
    publish_cli()
    first_commit, old_rows = hub.repositories[REPO].head, read_rows(small_dataset)
    assert datasets.load_dataset(REPO, "hurried", split="test").to_list() == old_rows
    other_files = {"LICENSE": b"text", "extra/test-00000-0123456789ab.parquet": b"theirs"}
    hub.put_files(REPO, other_files)
    build_small_dataset(small_dataset, configs={"hurried": ["casing"]})
    assert publish_cli().returncode == 0
    assert get_published_files(hub) == read_directory_files(small_dataset) | other_files
    assert datasets.load_dataset(REPO, "hurried", split="test").to_list() == read_rows(small_dataset) != old_rows
    assert corpusgen.load(REPO, "hurried", "test", revision=first_commit).to_list() == old_rows
    assert read_rows(f"{REPO}@{first_commit}") == read_rows(f"hf://datasets/{REPO}@{first_commit}") == old_rows
    assert "stripped, hurried" in in_process_cli("verify", REPO, "--revision", first_commit).stdout


def test_publish_dry_run_only_reads(hub, small_dataset, publish_cli):
    assert f"Would create {REPO} (private)" in publish_cli("--dry-run").stdout
    old = next(path for path in read_directory_files(small_dataset) if path.startswith("stripped/test"))
    hub.put_files(REPO, small_dataset, private=True)
    build_small_dataset(small_dataset, configs={"other": ["strip"]})
    plan = publish_cli("--dry-run").stdout
    assert f"delete {old}" in plan
    assert "upload other/test-" in plan
    assert {request.split()[0] for request in hub.requests} <= {"GET", "HEAD"}


def test_publish_requires_public_flag(hub, small_dataset, publish_cli):
    publish_cli()
    assert publish_cli("--public").returncode == 0
    assert not hub.repositories[REPO].private
    before = get_published_files(hub)
    build_small_dataset(small_dataset, seed=4)
    result = publish_cli()
    assert (result.returncode, get_published_files(hub)) == (2, before)
    assert "is public; pass --public" in result.stderr


@pytest.mark.parametrize("foreign_files", [{"README.md": b"# Theirs", "data.csv": b"a"}, {"manifest.json": b"{}"}])
def test_publish_rejects_foreign_repository(hub, publish_cli, foreign_files):
    hub.put_files(REPO, foreign_files, private=True)
    assert (publish_cli().returncode, get_published_files(hub)) == (2, foreign_files)


def test_publish_rejects_invalid_dataset(hub, small_dataset, publish_cli):
    next(small_dataset.glob("hurried/test-*")).unlink()
    assert (publish_cli().returncode, hub.requests) == (1, [])


@pytest.mark.parametrize("failure", [429, "html 502", "drop", "drop reply"])
@pytest.mark.parametrize("request_", ["GET /api/datasets", "repos/create", "validate", "PUT /lfs", "/commit/"])
def test_publish_retries_transient_failure(hub, small_dataset, publish_cli, request_, failure):
    hub.inject_failure(request_, failure)
    assert publish_cli().returncode == 0
    assert (len(hub.repositories[REPO].commits), get_published_files(hub)) == (2, read_directory_files(small_dataset))


@pytest.mark.parametrize(
    ("request_", "failure", "message"),
    [
        ("/commit/", 429, "rate limit"),
        ("PUT /lfs", 429, "rate limit"),
        ("/commit/", "drop", "the connection to the Hub failed"),
        ("PUT /lfs", "drop", "the connection to the Hub failed"),
        ("/preupload/", 403, "denied access"),
        ("/commit/", 412, "a concurrent commit changed"),
    ],
)
def test_publish_reports_persistent_failure(hub, publish_cli, request_, failure, message):
    hub.inject_failure(request_, failure, times=1000)
    result = publish_cli()
    assert (result.returncode, get_published_files(hub)) == (2, {})
    assert message in result.stderr.splitlines()[-1]


@pytest.mark.parametrize("token", ["hf_notTheRightOne", "hf_notThe\x7fRightOne", "hf_notTheRightOne”", ""])
def test_publish_invalid_token_is_not_printed(hub, publish_cli, monkeypatch, token):
    monkeypatch.setenv("HF_TOKEN", token)
    result = publish_cli()
    assert (result.returncode, hub.repositories) == (2, {})
    assert "hf auth login" in result.stderr
    assert "RightOne" not in result.stderr


def test_load_reports_missing_hub_resources(hub, small_dataset, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(UserError, match=f"no local directory {REPO}, and the Hub has no dataset"):
        corpusgen.load(REPO)
    hub.put_files(REPO, {"README.md": b"# Other"})
    with pytest.raises(UserError, match=r"has no manifest\.json"):
        corpusgen.load(REPO)
    with pytest.raises(UserError, match="no such revision"):
        corpusgen.load(REPO, revision="v9")


@pytest.mark.parametrize(("failure", "message"), [(429, "rate limit"), ("drop", "connection to the Hub failed")])
def test_download_retries_or_reports_failure(hub, small_dataset, failure, message):
    hub.put_files(REPO, small_dataset)
    hub.inject_failure("manifest", failure)
    hub.inject_failure("GET .*parquet", failure)
    assert read_rows(REPO) == read_rows(small_dataset)
    hub.inject_failure("parquet", failure, times=1000)
    with pytest.raises(UserError, match=message):
        read_rows(REPO, "stripped")


def test_verify_detects_corruption_on_hub(hub, small_dataset, in_process_cli):
    files = read_directory_files(small_dataset)
    removed, changed = [path for path in files if path.endswith(".parquet")][:2]
    del files[removed]
    hub.put_files(REPO, files | {changed: b"other", "hurried/test-00001.parquet": b"stray"})
    result = in_process_cli("verify", REPO, "--workers", 1)
    assert result.returncode == 1
    for violation in (f"{removed} is missing", f"{changed} does not match", "test-00001.parquet is named like a shard"):
        assert violation in result.stdout


@pytest.mark.parametrize("config", ["..", "a/b", "/etc", "a\\b", "C:"])
def test_manifest_rejects_path_traversal(hub, small_dataset, config):
    manifest = (small_dataset / "manifest.json").read_text().replace("hurried", json.dumps(config)[1:-1])
    hub.put_files(REPO, {"manifest.json": manifest.encode()})
    with pytest.raises(UserError, match="is corrupt"):
        open_dataset(REPO)


@pytest.mark.parametrize(("failure", "message"), [("html 502", "HTTP 502"), (400, "rejected the header")])
def test_publish_creates_no_repository_when_card_validation_fails(hub, publish_cli, failure, message):
    hub.inject_failure("validate", failure, times=1000)
    result = publish_cli()
    assert (result.returncode, hub.repositories) == (2, {})
    assert message in result.stderr


def test_publish_retries_html_error_in_client_card_validation(hub, small_dataset, monkeypatch):
    monkeypatch.setattr("corpusgen.dataset.publishing._validate_card_on_hub", lambda *_: None)
    hub.inject_failure("validate", "html 502")
    assert corpusgen.publish(small_dataset, REPO, workers=1).revision == hub.repositories[REPO].head
    assert get_published_files(hub) == read_directory_files(small_dataset)


def test_publish_custom_license_has_license_name(hub, small_dataset, publish_cli):
    licenses = ["MPL 2.0", "cdla-sharing-1.0", "Licența editurii!"]
    sources = [
        {"path": str(CORPUS_DIRECTORY / f"{genre}.jsonl"), "license": name}
        for genre, name in zip(("law", "news", "sport"), licenses, strict=True)
    ]
    build_small_dataset(small_dataset, sources=sources)
    assert publish_cli().returncode == 0
    header = DatasetCard.load(small_dataset / "README.md").data
    assert (header.license, header.license_name) == (["mpl-2.0", "cdla-sharing-1.0", "other"], "licenta-editurii")


@pytest.mark.parametrize("failing_request", [None, "commit/refs/pr", "/merge"])
def test_publish_many_files_changes_main_branch_once(hub, small_dataset, publish_cli, monkeypatch, failing_request):
    monkeypatch.setattr("corpusgen.dataset.publishing.MAX_FILES_PER_COMMIT", 3)
    hub.put_files(REPO, small_dataset, private=True)
    old_files = read_directory_files(small_dataset)
    build_small_dataset(small_dataset, configs={"stripped": ["strip"], "other": ["casing"]})
    if failing_request:
        hub.inject_failure(failing_request, 503)
    result = publish_cli()
    repository = hub.repositories[REPO]
    assert repository.head in result.stdout
    assert list(repository.commits.values()) == [old_files, read_directory_files(small_dataset)]
    assert max(hub.commit_sizes) <= 3
    assert [request.status for request in repository.pull_requests] == ["closed"] * bool(failing_request) + ["merged"]
    assert publish_cli().stdout == result.stdout
