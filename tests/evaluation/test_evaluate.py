import json
import os
import re
import shlex
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import polars as pl
import pytest

from corpusgen import UserError, build, evaluate
from corpusgen.dataset.loading import open_dataset
from corpusgen.deduplication.contamination import TrainingRowIndex, write_training_keys
from corpusgen.evaluation import evaluate as evaluate_module
from corpusgen.evaluation import plan
from corpusgen.evaluation.preflight import TRIAL_ROW
from corpusgen.evaluation.response_cache import open_response_cache
from corpusgen.evaluation.timing import select_timing_rows
from corpusgen.models.restorer import Prediction
from tests.endpoint_standin import add_marks, create_completion
from tests.models.test_external import has_process_ended
from tests.scoring.example import CORPUS, build_example_dataset
from tests.small_builds import build_small_dataset
from tests.test_manual import find_code_blocks

API_KEY = "sk-not-a-real-key-123"
METRICS = "candidate_accuracy", "unwanted_edit_rate", "span_violation_rate"


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    return build_example_dataset(tmp_path_factory.mktemp("evaluation"))


@pytest.fixture
def evaluate_cli(in_process_cli, dataset, tmp_path, monkeypatch, _disabled_figures):
    monkeypatch.chdir(tmp_path)
    return lambda line, *more: in_process_cli("evaluate", dataset.directory, "--out", "out", *shlex.split(line), *more)


def read_results(directory="out"):
    return json.loads(Path(directory, "results.json").read_bytes())


def create_plan(dataset, *models, split="test", keep_seen=False, **defaults):
    return plan.EvaluationPlan.from_specs(dataset, models, defaults, (), split, None, keep_seen)


def test_manual_examples_and_rescored_predictions(in_process_cli, tmp_path, monkeypatch):
    pytest.importorskip("onnxruntime")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}:/usr/bin:/bin")
    script, example = find_code_blocks("docs/comparing.md", "python")
    Path("mine.py").write_text(script, encoding="utf-8")
    lines = "".join(find_code_blocks("docs/comparing.md", "sh")).replace("\\\n", "").splitlines()
    completed = [in_process_cli(*shlex.split(line, comments=True)[1:]) for line in lines]
    assert [each.stderr for each in completed if each.returncode] == []
    with monkeypatch.context() as patch:
        for name in ("write_report", "write_paper_files"):
            patch.setattr(evaluate_module, name, lambda *arguments: None)
        exec(example, {})

    results = read_results("out/first")
    scores = {entry["system"]: entry for entry in results["scores"] if entry["config"] == "protected"}
    assert list(scores) == ["lexicon", "reference+guard", "mine:restore, raw", "mine:restore, projected"]
    assert {entry["rows"] for entry in results["scores"]} == {results["rows"]} == {60}
    raw, projected = scores["mine:restore, raw"], scores["mine:restore, projected"]
    assert raw["unwanted_edit_rate"] > projected["unwanted_edit_rate"] == 0
    assert projected["candidate_accuracy"] > projected["echo"]["candidate_accuracy"]
    violation_rates = [scores["reference+guard"][side]["span_violation_rate"] for side in ("unguarded", "guarded")]
    assert scores["reference+guard"]["span_violation_rate"] == violation_rates[1] < violation_rates[0]
    memory = {model["name"]: model["latency"]["peak_memory_mb"] for model in results["models"]}
    assert memory["reference"] > memory["mine:restore"] > 10
    assert "onnxruntime" in scores["reference+guard"]["latency"]["setting"]
    for text in (completed[1].stdout, Path("out/first/report.html").read_text(encoding="utf-8")):
        assert all(word in text for word in ("mine:restore, projected", "reference+guard", "p95", "1 thread"))

    assert {"matrix.tex", "matrix.md", "matrix.csv"} <= {path.name for path in Path("out/first/paper").iterdir()}
    assert list(Path("out/first/paper").glob("*.pdf"))

    for entry in results["scores"]:
        rescored = json.loads(
            in_process_cli("score", "out/protected", Path("out/first", entry["predictions"]), "--json").stdout
        )
        assert [rescored[key] for key in ("system", "signature", "candidate_accuracy", "intervals")] == [
            entry[key] for key in ("system", "signature", "candidate_accuracy", "intervals")
        ]


@pytest.mark.usefixtures("_in_process_worker")
def test_resume_repeats_no_request_and_stores_no_key(evaluate_cli, endpoint):
    pytest.importorskip("openai")
    line = f"--limit 20 --model openai:small --url {endpoint.url}?key={API_KEY} --price 1/10 --retries 0"
    completed_rows = []

    def respond(request):
        if len(completed_rows) >= max_successes:
            return 503, API_KEY, {}
        completed_rows.append(request.row)
        return create_completion(add_marks(request.row))

    endpoint.respond = respond
    # The first failure occurs while single rows are timed, and the second within a batch.
    for failure_index in (8, 25):
        max_successes = failure_index
        failed = evaluate_cli(line)
        assert (failed.returncode, failed.stdout) == (2, "")
        assert "returned status 503: ***" in failed.stderr
    max_successes = 100
    assert evaluate_cli(line).returncode == 0
    assert 30 < len(completed_rows) == len(set(completed_rows)) <= 40

    first = read_results()
    assert first["scores"][0]["usage"] == {"prompt_tokens": 200, "reply_tokens": 60, "cost": 0.0008}
    assert first["scores"][0]["latency"]["peak_memory_mb"] is None
    assert not any(API_KEY.encode() in file.read_bytes() for file in Path("out").rglob("*") if file.is_file())

    # Retiming sends real requests, whose responses change no score. Another prompt has a separate cache.
    endpoint.respond, endpoint.requests = lambda request: create_completion("altceva"), []
    assert evaluate_cli(line, "--retime", "--model", "openai:small,prompt=bare").returncode == 0
    same, _, bare, projected = read_results()["scores"][:4]
    assert len(endpoint.rows) == 2 * len(completed_rows) + endpoint.rows.count(TRIAL_ROW)
    assert same["latency"] != first["scores"][0]["latency"]
    assert (same["candidate_accuracy"], bare["failed_rows"]) == (first["scores"][0]["candidate_accuracy"], 20)
    assert (projected["failed_rows"], projected["unwanted_edit_rate"]) == (0, 0)


@pytest.mark.usefixtures("_in_process_worker")
def test_external_cache_reused_only_with_version_and_unchanged_files(evaluate_cli, in_process_cli, dataset):
    def count_requested_rows(settings, line=""):
        Path("log").write_text("")
        assert not evaluate_cli(
            f"--config stripped --timing-seconds 0 {line} --model", f"cmd:sh mine.sh{settings}"
        ).returncode
        return len(Path("log").read_text().splitlines())

    Path("mine.sh").write_text("tee -a log")
    assert [count_requested_rows("", "--limit 5"), count_requested_rows("", "--limit 5")] == [5, 5]
    assert [count_requested_rows(",version=1", "--limit 5"), count_requested_rows(",version=1", "--limit 7")] == [5, 2]
    assert any(note.startswith("mine.sh was not run again on 5 row(s)") for note in read_results()["notes"])
    Path("mine.sh").write_text("tee -a log | cat")
    assert count_requested_rows(",version=1,name=other", "--limit 6") == 6
    assert not any("run again" in note for note in read_results()["notes"])

    files = [f"out/predictions/{name}/stripped.parquet" for name in ("mine.sh", "other")]
    for command in ("score", "compare"):
        rejected = in_process_cli(command, dataset.directory, *files)
        assert rejected.returncode == 2
        assert "evaluate the systems together" in rejected.stderr


def test_function_timeout_or_crash(evaluate_cli):
    Path("mine.py").write_text("import os, time\nhang, die = lambda row: time.sleep(100), lambda row: os._exit(7)")
    assert "timed out after 0.2 s" in evaluate_cli("--model py:mine:hang --timeout 0.2").stderr
    assert "died (status 7)" in evaluate_cli("--model py:mine:die").stderr


def test_markdown_output_labels_guard_and_has_all_scores(evaluate_cli):
    Path("mine.py").write_text("import argparse\nargparse.ArgumentParser().parse_args()\nrestore = str.upper")
    completed = evaluate_cli("--model py:mine:restore --limit 5 --timing-seconds 0 --guard --format markdown")
    titles = [line for line in completed.stdout.splitlines() if line.startswith("###")]
    assert len(titles) >= 2
    assert set(re.findall(r"mine:restore[^\s,*]*", completed.stdout.replace("\\", ""))) == {"mine:restore+guard"}
    assert "Word accuracy" in completed.stdout


@pytest.mark.usefixtures("_in_process_worker")
def test_guard_policy_matches_build_and_score(evaluate_cli, in_process_cli):
    pytest.importorskip("onnxruntime")
    manifest = build("protected", "built")
    baselines, violation_rates = manifest.configs["protected"].baselines, {}
    for flag, labels in [
        ([], ["lexicon", "reference+guard"]),
        (["--guard"], ["lexicon+guard", "reference+guard"]),
        (["--no-guard"], ["lexicon", "reference"]),
    ]:
        options = "--config", "protected", "--timing-seconds", 0, "--out", "out", *flag
        assert in_process_cli("evaluate", "built", "--model", "lexicon", "reference", *options).returncode == 0
        entries = read_results()["scores"]
        assert [entry["system"] for entry in entries] == labels
        assert len({entry["signature"] for entry in entries}) == 1
        for entry in entries:
            rescored = json.loads(in_process_cli("score", "built", f"out/{entry['predictions']}", "--json").stdout)
            assert [rescored[key] for key in ("system", "signature", *METRICS)] == [
                entry[key] for key in ("system", "signature", *METRICS)
            ]
            if not flag:
                assert [baselines[entry["system"]][key] for key in METRICS] == [entry[key] for key in METRICS]
            violation_rates[entry["system"]] = entry["span_violation_rate"]
    assert violation_rates["reference+guard"] < violation_rates["reference"]


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("py:mine:restor", "no attribute 'restor'"),
        ("cmd:sh mnie.sh", "mnie.sh"),
        ("openai:smal,url={url}", "status 404"),
    ],
)
def test_misspelled_spec_rejected_before_any_model_runs(evaluate_cli, endpoint, spec, message):
    if spec.startswith("openai"):
        pytest.importorskip("openai")
    Path("mine.py").write_text("restore = str.upper")
    endpoint.respond = lambda request: (404, "no such model", {})
    completed = evaluate_cli("--model 'cmd:tee log'", spec.format(url=endpoint.url))
    assert (completed.returncode, Path("log").exists()) == (2, False)
    assert message in completed.stderr


@pytest.mark.usefixtures("_in_process_worker")
def test_cached_endpoint_needs_no_server_and_retains_temperature_note(evaluate_cli, endpoint):
    pytest.importorskip("openai")
    line = f"--limit 3 --timing-seconds 0 --url {endpoint.url} --retries 0 --model"
    rejection = 400, "'temperature' does not support 0", {}
    endpoint.respond = lambda request: rejection if "temperature" in request.body else create_completion(request.row)
    assert evaluate_cli(line, "openai:small").returncode == 0
    endpoint.respond = lambda request: (503, "", {})
    assert "ran at the server's default temperature" in evaluate_cli(line, "echo", "openai:small").stderr


@pytest.mark.parametrize("retained_fraction", [0.001, 0.2, 0.5, 0.9, 0.9999])
def test_response_cache_truncated_file_error_has_hint(tmp_path, retained_fraction):
    with open_response_cache(path := tmp_path / "model.sqlite") as cache:
        cache.add_predictions({f"row {index}": Prediction("text " * 20) for index in range(500)})
    os.truncate(path, int(path.stat().st_size * retained_fraction))
    with pytest.raises(UserError, match="delete it or pass --fresh"), open_response_cache(path, verify=True):
        pass


@pytest.mark.usefixtures("_in_process_worker")
def test_fresh_replaces_truncated_cache(evaluate_cli):
    line = "--model echo --config stripped --timing-seconds 0"
    assert evaluate_cli(line).returncode == 0
    [path] = Path("out/replies").glob("*.sqlite")
    os.truncate(path, path.stat().st_size - 5000)
    assert "is corrupt" in evaluate_cli(line).stderr
    assert evaluate_cli(line, "--fresh").returncode == 0


def test_evaluate_rejects_windows(dataset, tmp_path, monkeypatch):
    monkeypatch.setattr(evaluate_module, "os", SimpleNamespace(name="nt"))
    with pytest.raises(UserError, match="needs a POSIX system"):
        evaluate(dataset.directory, ["echo"], tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"models": "echo"}, "models must be a non-empty list"),
        ({"configs": "stripped"}, "configs must be a list"),
        ({"threads": 0}, "threads must be at least 1"),
        ({"timing_seconds": float("nan")}, "timing_seconds must be"),
        ({"settings": {"promt": "bare"}}, 'did you mean "prompt"'),
    ],
)
def test_evaluate_invalid_argument(dataset, tmp_path, arguments, message):
    with pytest.raises(UserError, match=message):
        evaluate(dataset.directory, output_directory=tmp_path, **{"models": ["echo"], **arguments})


@pytest.mark.usefixtures("_in_process_worker", "_disabled_figures")
def test_findings_on_sweep_in_results_and_output(in_process_cli, tmp_path):
    configs = {"stripped": ["strip"], "typos": [{"typos": {"cer": [0.05, 0.2]}}, "strip"]}
    build_small_dataset(tmp_path / "sweep", splits={"test": 1}, sources=[str(CORPUS / "news.jsonl")], configs=configs)
    options = "--out", tmp_path / "out", "--timing-seconds", 0, "--format", "markdown"
    completed = in_process_cli("evaluate", tmp_path / "sweep", "--model", "lexicon", "cmd:cat", *options)
    titles = [line for line in completed.stdout.splitlines() if line.startswith("###")]
    assert "by config" in titles[0]
    assert any("Degradation" in title for title in titles)
    findings = read_results(tmp_path / "out")["findings"]
    losses = {entry["config"]: entry["loss"] for entry in findings["degradation"] if entry["system"] == "lexicon"}
    assert 0 < losses["typos_0.05"] < losses["typos_0.2"]
    assert {entry["best_system"] for entry in findings["rankings"] if entry["metric"] == METRICS[0]} == {"lexicon"}
    assert findings["degradation_tests"]


def test_prompt_file_with_placeholder_rejected(dataset, tmp_path):
    (tmp_path / "prompt.txt").write_text("Restore: {text}\nAnswer:")
    with pytest.raises(UserError, match=r"remove \{text\}"):
        create_plan(dataset, f"hf:org/chat,prompt={tmp_path / 'prompt.txt'}")


def test_killed_evaluation_leaves_no_process(dataset, tmp_path):
    pid_file = tmp_path / "pids"
    command = ["evaluate", dataset.directory, "--model", "cmd:echo $$ $PPID > part; mv part pids; exec sleep 100"]
    with subprocess.Popen([sys.executable, "-m", "corpusgen", *command], cwd=tmp_path) as evaluation:
        while not pid_file.exists():
            assert evaluation.poll() is None
            time.sleep(0.05)
        evaluation.kill()
    assert all(has_process_ended(int(pid)) for pid in pid_file.read_text().split())


@pytest.mark.usefixtures("_in_process_worker", "_disabled_figures")
def test_hub_dataset_read_at_revision(hub, in_process_cli, dataset, tmp_path):
    hub.put_files("org/example", dataset.directory)
    options = "--out", tmp_path, "--track", "normalize", "--timing-seconds", 0
    assert in_process_cli("evaluate", *options, "--model", "lexicon", "org/example@main").returncode == 0
    [first, _] = read_results(tmp_path)["scores"]
    assert read_results(tmp_path)["commit"]
    assert first["cer"] < first["input_cer"]


def test_plan_excludes_training_rows_for_all_models(dataset, tmp_path, monkeypatch):
    rows = dataset.read("stripped", "test")
    read_index = TrainingRowIndex.from_directory
    monkeypatch.setattr(TrainingRowIndex, "from_directory", lambda _: read_index(tmp_path))
    write_training_keys(tmp_path, [pl.DataFrame(rows[:5])])
    filtered = create_plan(dataset, "echo", "reference")
    assert [entry.read_column("id").to_pylist() for entry in filtered.gold_by_config] == [
        rows["id"][5:].to_pylist()
    ] * 2
    assert filtered.notes == ["reference was trained on 5 of the test rows, so no model was scored on them."]
    unfiltered = create_plan(dataset, "echo", "reference", keep_seen=True)
    assert unfiltered.gold_by_config[0].row_count == len(rows)
    assert "inflates" in unfiltered.notes[0]

    write_training_keys(tmp_path, [pl.DataFrame(rows)])
    remaining = create_plan(dataset, "echo", "reference")
    assert ([backend.name for backend in remaining.backends], remaining.gold_by_config[0].row_count) == (
        ["echo"],
        len(rows),
    )


def test_plan_without_train_split(dataset, tmp_path):
    build_small_dataset(tmp_path / "tests", splits={"test": 1}, sources=[str(CORPUS / "news.jsonl")], limit=60)
    test_only, models = open_dataset(tmp_path / "tests"), ("echo", "lexicon", "hf:org/chat,prompt=3-shot")
    without_train = create_plan(test_only, *models)
    assert [backend.name for backend in without_train.backends] == ["echo", "lexicon"]
    assert [note.count("there is no train split") for note in without_train.notes] == [1, 1]

    assert "uses its bundled word counts" in without_train.notes[0]

    with_train = create_plan(test_only, *models, train=str(dataset.directory))
    train = dataset.read("stripped", "train")
    assert 0 < with_train.gold_by_config[0].row_count < without_train.gold_by_config[0].row_count
    assert {*with_train.gold_by_config[0].read_column("id").to_pylist()}.isdisjoint(train["id"].to_pylist())
    assert {clean for _, clean in with_train.backends[2].prompt.shots}.isdisjoint(
        without_train.gold_by_config[0].read_column("clean").to_pylist()
    )
    assert [backend.name for backend in create_plan(dataset, *models, split="train").backends] == ["echo", "lexicon"]


def test_plan_numbers_duplicate_names(dataset):
    backends = create_plan(dataset, "cmd:echo a", "cmd:cat", "cmd:cat -u", "cmd:cat,name=CAT").backends
    assert [backend.name for backend in backends] == ["echo #2", "cat", "cat #2", "CAT #3"]


def test_nonempty_output_directory_rejected(evaluate_cli):
    Path("out").mkdir()
    Path("out/report.html").write_text("mine")
    assert "neither empty nor an earlier evaluation" in evaluate_cli("--model echo").stderr
    assert Path("out/report.html").read_text() == "mine"


@pytest.mark.parametrize("count", [1, 2, 50, 3000])
def test_timing_rows_distinct_and_cover_lengths(count):
    rows = select_timing_rows(["a" * length for length in range(count + 1)] * 2)
    assert len(rows) == len(set(rows)) == min(count, 2048)
    if count >= 50:
        assert {len(row) * 3 // (count + 1) for row in rows[:6]} == {0, 1, 2}
