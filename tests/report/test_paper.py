import csv
import os
import shutil
import subprocess
from xml.etree import ElementTree

import pytest

from corpusgen.report.latex import format_latex
from corpusgen.report.paper import write_paper_files
from corpusgen.report.tables import Percentage, ReportTable, TableRow
from corpusgen.scoring.metrics.intervals import Interval
from tests.scoring.example import assess_sweep_systems


@pytest.fixture(scope="module")
def assessments(tmp_path_factory):
    return assess_sweep_systems(tmp_path_factory.getbasetemp())


@pytest.fixture(scope="module")
def paper_directory(assessments, tmp_path_factory):
    return write_paper_files(assessments, tmp_path_factory.mktemp("paper") / "new")[0].parent


def test_paper_matrix_has_systems_by_configs(paper_directory, assessments):
    with (paper_directory / "matrix.csv").open(encoding="utf-8") as file:
        records = {record["system"]: record for record in csv.DictReader(file)}
    assert list(records) == ["echo", "fragile", "robust", "slow"]
    assert all(float(records[a.system][a.gold.config]) == a.result.candidate_accuracy for a in assessments)
    lines = (paper_directory / "matrix.md").read_text(encoding="utf-8").splitlines()
    marked_counts = {line.split()[1]: line.count("**") // 2 for line in lines if line.startswith("| ")}
    assert (marked_counts["echo"], marked_counts["robust"]) == (0, 5)


def test_paper_figures_are_pdf_and_svg(paper_directory):
    for name in ("robustness", "configs", "latency"):
        pdf = (paper_directory / f"{name}_candidate_accuracy.pdf").read_bytes()
        assert pdf.startswith(b"%PDF")
        assert b"/Type3" not in pdf
        assert ElementTree.parse(paper_directory / f"{name}_candidate_accuracy.svg").getroot().tag.endswith("svg")


def test_write_paper_files_deletes_only_its_stale_files(paper_directory, assessments, tmp_path):
    directory = shutil.copytree(paper_directory, tmp_path / "paper")
    (directory / "main.tex").write_text("user content")
    paths = write_paper_files([a for a in assessments if a.gold.config == "upper"][:1], directory)
    assert {*directory.iterdir()} == {*paths, directory / "main.tex"}
    assert not (directory / "degradation.tex").exists()


@pytest.mark.parametrize("class_options", ["onecolumn", "twocolumn"])
def test_latex_compiles_and_fits_page(paper_directory, tmp_path, class_options):
    if not (engine := shutil.which("pdflatex")) and not os.environ.get("CI"):
        pytest.skip("no pdflatex on PATH")
    assert engine, "CI must install pdflatex"
    names = [r"\input{x} $%&#_^~ 汉 țș--", "hf:owner/" + "long-name-" * 8, *(f"[{index}]*" for index in range(10))]
    cell = Percentage(0.9912, Interval(0.9876, 0.9951), is_marked=True)
    rows = [TableRow(name, f"ocr_simulated_0.{level}", "", "", {"a": cell}) for name in names for level in range(25)]
    large_table = ReportTable("large", "Large", {"a": "A"}, rows, is_pivoted=True)
    tables = [
        format_latex([large_table]),
        *(path.read_text(encoding="utf-8") for path in paper_directory.glob("*.tex")),
    ]
    figure = rf"\noindent\includegraphics[width=\linewidth]{{{paper_directory}/robustness_candidate_accuracy.pdf}}"
    preamble = rf"\documentclass[{class_options}]{{article}}\usepackage{{booktabs,graphicx}}\begin{{document}}"
    source = "\n".join([preamble, figure, "", *tables, r"\end{document}"])
    (tmp_path / "main.tex").write_text(source, encoding="utf-8")
    command = [engine, "-interaction=nonstopmode", "-halt-on-error", "-no-shell-escape", "main.tex"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace", timeout=120)
    assert result.returncode == 0, result.stdout[-2000:]
    assert "Overfull \\hbox" not in result.stdout
    assert "Float too large" not in result.stdout
