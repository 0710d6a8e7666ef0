import csv
import io
import json
import re
import shlex
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from markdown_it import MarkdownIt

from corpusgen import score
from corpusgen.cli.main import main
from corpusgen.dataset.loading import open_dataset
from tests.scoring.example import MARKUP, build_example_dataset, corrupt_targets, save_predictions

DOCS = Path(__file__).parents[2] / "docs"


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    return build_example_dataset(tmp_path_factory.mktemp("score"))


@pytest.fixture
def cli(dataset, tmp_path, monkeypatch, capsys):
    """Return a function that runs a command line in-process, in a directory with the dataset at out/example."""
    monkeypatch.chdir(tmp_path)
    Path("out").mkdir()
    Path("out/example").symlink_to(dataset.directory)

    def run_command(line, *arguments):
        monkeypatch.setattr(sys, "argv", ["corpusgen", *shlex.split(line), *arguments])
        with pytest.raises(SystemExit) as exit_info:
            main()
        return SimpleNamespace(status=exit_info.value.code, **capsys.readouterr()._asdict())

    return run_command


def write_lines(name, lines):
    Path(name).write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")


def test_score_matches_api_for_lines_and_shuffled_records(cli, dataset):
    rows = dataset.read("typos", "test")
    predictions = corrupt_targets(rows["target"].to_pylist())
    records = [{"id": row_id, "out": text} for row_id, text in zip(rows["id"].to_pylist(), predictions, strict=True)]
    write_lines("a.jsonl", map(json.dumps, records[:0:-1]))
    write_lines("b.txt", (text or "" for text in predictions))
    result = cli("score out/example a.jsonl b.txt --config typos --column out --json")
    expected = score(rows["input"], rows["target"], predictions, rows["protected"]).as_dict()
    for record, name in zip(map(json.loads, result.out.splitlines()), "ab", strict=True):
        assert record.items() >= (expected | {"system": name}).items()
        assert record["signature"].endswith(
            f"data:{dataset.get_content_digest('typos', 'test')[:12]}|config:typos|split:test"
        )
        assert record["echo"]["restoration_accuracy"] == 0
        low, high = record["intervals"]["candidate_accuracy"]
        assert low < record["candidate_accuracy"] < high
    assert "a on typos: 5 of" in result.err


def test_score_shows_aligned_rate_only_with_failed_rows(cli, dataset):
    perfect = cli("score out/example", str(save_predictions(Path("a.parquet"), dataset, system=list)))
    failing = cli("score out/example", str(save_predictions(Path("b.parquet"), dataset)))
    assert ("aligned" in perfect.out, "aligned" in failing.out) == (False, True)
    assert re.search(r"^echo .*\n.*\na +100\.00%", perfect.out, re.MULTILINE)


def test_score_reads_standard_input(corpusgen, dataset):
    lines = "\n".join(dataset.read("typos", "test")["clean"].to_pylist())
    result = corpusgen(
        "score", dataset.directory, "-", "--config", "typos", "--track", "normalize", "--json", input=lines
    )
    record = json.loads(result.stdout)
    assert record["cer"] == 0 < record["input_cer"] == record["echo"]["cer"]


def test_score_hub_dataset_matches_directory(cli, dataset, hub):
    hub.put_files(
        "org/example", {name: (dataset.directory / name).read_bytes() for name in dataset.manifest.file_paths}
    )
    save_predictions(Path("p.parquet"), dataset)
    for command, files in (("score", "p.parquet"), ("compare", "p.parquet p.parquet")):
        local = cli(f"{command} out/example {files} --json")
        for location in ("org/example --revision main", "org/example@main"):
            remote = cli(f"{command} {location} {files} --json")
            assert (remote.status, remote.out) == (0, local.out)
    assert "conflicting revisions" in cli("score org/example@main p.parquet --revision v1").err


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("score out/example lines.txt", "pass --config with one of stripped, typos"),
        ("score out/example lines.txt --config typo", 'did you mean "typos"'),
        ("score out/example lines.txt --config typos", "lines.txt has 2 rows and the test split of example has"),
        ("score out/example lines.txt --config typos --split dev", 'no split "dev"'),
        ("score out/example p.parquet --config typos", "made for the config stripped, not typos"),
        ("score out/example p.parquet --split train", "made for the split test, not train"),
        ("score out/example stale.parquet", "made for the dataset 0000"),
        ("score out/example absent.txt", "absent.txt: no such file"),
        ("score out/example p.parquet --name a --name b", "--name is given 2 times"),
        ("score out/example p.parquet --report p.parquet", "must end in .html"),
        ("score out/example", "pass DATASET and PREDICTIONS"),
        ("score out/example --target lines.txt", "cannot be combined with DATASET"),
        ("score --target cedilla.txt --prediction lines.txt", "cedilla.txt:2: the target has a cedilla"),
        ("score --input typo.txt --target lines.txt --prediction lines.txt", "lines.txt:2: the target is not aligned"),
        (
            "score --input short.txt --target lines.txt --prediction lines.txt",
            "short.txt has 1 rows and lines.txt has 2",
        ),
        ("compare out/example p.parquet typos.parquet", "typos.parquet was made for the config typos, not stripped"),
        ("compare out/example p.parquet lines.txt", "pass --config"),
    ],
)
def test_score_reports_user_error_in_one_line(cli, dataset, line, message):
    for name, lines in {"lines": ["el", "și"], "cedilla": ["el", "şi"], "typo": ["el", "shi"], "short": ["el"]}.items():
        write_lines(f"{name}.txt", lines)
    save_predictions(Path("p.parquet"), dataset)
    save_predictions(Path("typos.parquet"), dataset, "typos")
    save_predictions(Path("stale.parquet"), dataset, digest="0" * 64)
    result = cli(line)
    assert (result.status, result.out, result.err.count("\n")) == (2, "", 1)
    assert message in result.err


def test_score_files_defaults_to_stripped_target(cli):
    write_lines("target.txt", ["fața mea", "s\u0326i München", "ţara"])
    write_lines("prediction.txt", ["fata mea", "şi München", "țara"])
    result = cli("score --target target.txt --prediction prediction.txt --fold-cedillas --details --innocomp --json")
    record = json.loads(result.out)
    assert (record["restoration_accuracy"], record["unwanted_edit_rate"]) == (2 / 3, 0)
    assert record["confusions"] == [{"target": "fața", "prediction": "fata", "count": 1}]
    assert record["innocomp"]["RA_CS_WL"] == pytest.approx(5 / 6)
    assert "cedillas:folded" in record["signature"]
    assert "no intervals" in result.err


def test_score_files_reads_ids_and_documents(cli):
    write_lines("set.csv", ["id,doc_id,input,target", "1,a,si,și", "01,b,tarã,țară"])
    write_lines("p.csv", ["id,prediction", "01,țară", "1,si"])
    record = json.loads(cli("score --input set.csv --target set.csv --prediction p.csv --json").out)
    assert (record["restoration_accuracy"], record["failed_rows"], record["documents"]) == (2 / 3, 0, 2)


def test_score_files_uses_input_column_of_target(cli):
    write_lines("set.csv", ["input,target,prediction", "țara,țară,țara"])
    assert json.loads(cli("score --target set.csv --prediction set.csv --json").out)["restoration_accuracy"] == 0


def test_compare_names_better_system(cli, dataset):
    save_predictions(Path("good.parquet"), dataset, system=list)
    save_predictions(Path("bad.parquet"), dataset, system=lambda targets: [text.replace("ă", "a") for text in targets])
    for files in ("good.parquet bad.parquet", "bad.parquet good.parquet"):
        out = cli(f"compare out/example {files}").out
        assert "Candidate accuracy: good is better" in out
        assert "bad is better" not in out
    assert "Candidate accuracy: no significant difference" in cli("compare out/example bad.parquet bad.parquet").out
    record = json.loads(cli("compare out/example bad.parquet good.parquet --json").out)
    assert record["differences"]["candidate_accuracy"]["value"] == 1 - record["first"]["candidate_accuracy"]


def test_score_signature_depends_only_on_scored_rows(cli, dataset, tmp_path):
    other = build_example_dataset(tmp_path, configs={"stripped": ["strip"]})
    assert other.digest != dataset.digest
    save_predictions(Path("content.parquet"), dataset, digest=dataset.get_content_digest("stripped", "test"))
    save_predictions(Path("files.parquet"), dataset, model="reference+guard")
    commands = "out/example content.parquet", "example content.parquet", "out/example files.parquet"
    assert len({json.loads(cli(f"score {command} --json").out)["signature"] for command in commands}) == 1
    assert "was made for the dataset" in cli("score example files.parquet").err


def test_score_signature_names_matching_benchmark(cli, dataset, monkeypatch):
    save_predictions(Path("p.parquet"), dataset)
    assert "benchmark" not in cli("score out/example p.parquet").out
    monkeypatch.setattr(type(dataset), "get_benchmark_label", lambda *_: "standard-1")
    assert "|cedillas:strict|benchmark:standard-1|data:" in cli("score out/example p.parquet").out


def test_score_reads_format_1_dataset_and_predictions(cli):
    stored = open_dataset(DOCS.parent / "fixtures" / "format-1")
    save_predictions(Path("p.parquet"), stored, stored.configs[0], system=list)
    record = json.loads(cli("score", str(stored.directory), "p.parquet", "--json").out)
    assert (record["candidate_accuracy"], record["digest"]) == (1, stored.digest)


def test_score_summarizes_several_systems_without_documents(cli):
    for name, lines in {"target": ["și", "țară"], "a": ["și", "țară"], "b": ["și", "țara"]}.items():
        write_lines(f"{name}.txt", lines)
    result = cli("score --target target.txt --prediction a.txt --prediction b.txt --report r.html --paper paper")
    assert re.findall(r"^(\w+) +\*", result.out, re.MULTILINE) == ["a"]
    assert "too few documents to test" in Path("r.html").read_text(encoding="utf-8")
    assert Path("paper/matrix.tex").exists()


NAME = f"=1+1;=2 [bold]a[/] *b* _c_ `d` | e \\input{{f}} $g$ 5% &amp; ~~h~~ www.i.ro {MARKUP}\x1b[31m\n# j"
ESCAPED_NAME = NAME.replace("\x1b", r"\x1b").replace("\n", r"\n")


@pytest.fixture
def format_runner(cli, dataset):
    save_predictions(Path("p.parquet"), dataset, model=NAME)
    return lambda format: cli(f"score out/example p.parquet --details --format {format}")


def test_score_escapes_terminal_output(format_runner):
    result = format_runner("table")
    assert "[bold]a[/]" in result.out
    assert "\x1b" not in result.out + result.err + format_runner("json").out


def test_score_escapes_markdown_output(format_runner):
    tokens = MarkdownIt("js-default", {"html": True}).parse(format_runner("markdown").out)
    named = [token.children for token in tokens if "1+1" in token.content]
    assert named
    assert all([(child.type, child.content) for child in children] == [("text", ESCAPED_NAME)] for children in named)


def test_score_escapes_csv_formulas(format_runner):
    records = list(csv.DictReader(io.StringIO(format_runner("csv").out)))
    assert {record["system"] for record in records} == {"", "echo", f"'{ESCAPED_NAME}"}
    assert all(record["signature"] for record in records)
    assert 0 < float(records[0]["low"]) < float(records[0]["value"]) < float(records[0]["high"]) < 1


def test_score_escapes_latex_output(format_runner):
    line = next(line for line in format_runner("latex").out.splitlines() if "1+1" in line)
    name = line.split(" & ")[0].removeprefix(r"\begin{tabular}[t]{@{}l@{}}").removesuffix(r"\end{tabular}")
    name = name.replace(r"\\", " ")
    assert r"\textbackslash{}input\{f\} \$g\$ 5\% \&amp;" in name
    assert not re.search(r"[\\{}$%&#_^~<>|\[\]]", re.sub(r"\\text[a-z]+\{\}|\\[{}$%&#_]|\{[\[\]*]\}", "", name))


def test_scoring_docs_examples_run(cli, dataset):
    pages = "".join((DOCS / name).read_text(encoding="utf-8") for name in ("metrics.md", "scoring.md"))
    for config in dataset.configs:
        targets = dataset.read(config, "test")["target"].to_pylist()
        for name in ("mine", "theirs"):
            write_lines(f"{name}-{config}.txt", (text or "" for text in corrupt_targets(targets)))
    for name, text in {"inputs": "si", "targets": "și", "mine": "și"}.items():
        write_lines(f"{name}.txt", [text])
    names = {}
    for example in re.findall(r"^```python\n(.*?)^```", pages, re.MULTILINE | re.DOTALL):
        exec(example, names)
    commands = re.findall(r"^corpusgen ((?:score|compare) .*)", pages.replace("\\\n", ""), re.MULTILINE)
    assert len(commands) > 4
    for command in commands:
        assert cli(command).status == 0, command


@pytest.mark.parametrize("track", ["restore", "normalize"])
def test_score_exported_split_matches_dataset(cli, dataset, track):
    rows = dataset.read("typos", "test").to_pandas()
    rows.assign(output=corrupt_targets(rows["target"].tolist())).sample(frac=1, random_state=1).to_csv("all.csv")
    stored, from_files = (
        json.loads(cli(f"score {files} --track {track} --json").out)
        for files in ("out/example all.csv --config typos", "--target all.csv --prediction all.csv")
    )
    key = "cer" if track == "normalize" else "restoration_accuracy"
    assert (from_files[key], from_files["echo"][key], from_files["intervals"][key]) == (
        stored[key],
        stored["echo"][key],
        stored["intervals"][key],
    )
