"""Train and compare every model class on four configs of `standard`, for the table and plot in docs/model-classes.md.

    python -m benchmarks.quality.classes DIRECTORY TRAINING_DATASET

TRAINING_DATASET is the text that the models are trained on. It also supplies the lexicon's counts and the prompt's
examples. The test dataset, models, responses, `classes.md` and `classes.png` are written to DIRECTORY. Every stage
resumes, so the same command continues an interrupted run.
"""

import argparse
import math
import sys
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import PercentFormatter, StrMethodFormatter

from corpusgen import build, evaluate, train
from corpusgen.dataset.manifest import MANIFEST_FILENAME
from corpusgen.evaluation.evaluate import Evaluation
from corpusgen.models.metadata import ModelMetadata
from corpusgen.report.formats import format_markdown
from corpusgen.report.summary_tables import build_summary_tables
from corpusgen.report.tables import Percentage, format_cell
from corpusgen.scoring.assessment import Assessment
from corpusgen.system.files import write_file_atomically


class TrainingBudget(NamedTuple):
    epochs: int
    rows_per_epoch: int
    validation_rows: int


CONFIGS = "clean", "stripped", "typos", "ocr_light"
BUDGETS = {
    "bilstm": TrainingBudget(3, 100_000, 5000),
    "encoder": TrainingBudget(2, 12_000, 2000),
    "generative": TrainingBudget(2, 7200, 200),
}
TAGGER_ROWS, GENERATIVE_ROWS = 1000, 300
TIMING_SECONDS = 150
# The prompt was selected on 32 rows of ParlaMint-RO, which is not part of `standard`.
PROMPTED_SPEC = "hf:HuggingFaceTB/SmolLM2-135M-Instruct,prompt=3-shot,name=prompted"

type AssessmentsBySystem = dict[str, list[Assessment]]
"""Each system's assessments, in the order of `CONFIGS`."""


def train_models(directory: Path, training_dataset: Path, scale: float) -> dict[str, ModelMetadata]:
    """Train each class within its budget times `scale`, resuming an unfinished run and skipping a finished one."""
    return {
        kind: train(
            kind,
            training_dataset,
            directory / kind,
            epochs=budget.epochs,
            rows_per_epoch=math.ceil(scale * budget.rows_per_epoch),
            validation_rows=math.ceil(scale * budget.validation_rows),
        )
        for kind, budget in BUDGETS.items()
    }


def group_by_system(evaluation: Evaluation) -> AssessmentsBySystem:
    systems: AssessmentsBySystem = defaultdict(list)
    for assessment in evaluation.assessments:
        systems[assessment.system].append(assessment)
    return systems


def compute_pooled_rate(assessments: Sequence[Assessment], metric_name: str) -> float:
    """Return a metric over the rows of all configs together."""
    metric = assessments[0].result.get_metrics()[metric_name]
    numerator, denominator = (
        sum(assessment.result.counts[name] for assessment in assessments)
        for name in (metric.numerator, metric.denominator)
    )
    return numerator / denominator if denominator else 0.0


def format_rows(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    alignments = [":--", *["--:"] * (len(headings) - 1)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (headings, alignments, *rows))


def format_class_table(systems: AssessmentsBySystem) -> str:
    """Return the Markdown table of candidate accuracy by config, of error rates over all configs, and of timings."""
    pooled_metrics = {
        "overcorrection_rate": "Overcorrection",
        "unwanted_edit_rate": "Unwanted edits",
        "span_violation_rate": "Span violations",
    }
    timings = {"p50_ms": "p50, ms", "rows_per_second": "Rows a second", "peak_memory_mb": "Memory, MB"}
    rows = []
    for label, assessments in systems.items():
        results = [assessment.result for assessment in assessments]
        rates = [
            *(result.candidate_accuracy for result in results),
            *(compute_pooled_rate(assessments, name) for name in pooled_metrics),
            sum(result.failed_rows for result in results) / sum(result.rows for result in results),
        ]
        cells = [*map(Percentage, rates), *(getattr(assessments[0].latency, name) for name in timings)]
        rows.append([label, *(format_cell(cell)[0] for cell in cells)])
    return format_rows(["System", *CONFIGS, *pooled_metrics.values(), "Failed rows", *timings.values()], rows)


def format_budget_table(models: dict[str, ModelMetadata]) -> str:
    """Return the Markdown table of the resources that each model's training used."""
    rows = [
        [
            kind,
            metadata.plan.base or "",
            *(f"{count:,}" for count in (metadata.spent.parameters, metadata.spent.rows, metadata.spent.steps)),
            f"{metadata.spent.cpu_seconds / 60:.1f}",
        ]
        for kind, metadata in models.items()
    ]
    return format_rows(["Model", "Base", "Parameters", "Rows", "Steps", "CPU-minutes"], rows)


def format_evaluation(title: str, evaluation: Evaluation) -> str:
    """Return a Markdown section with the class table, the significance tests, the notes and the timing conditions."""
    first = evaluation.assessments[0]
    latencies = {assessment.extras["model"]: assessment.latency for assessment in evaluation.assessments}
    paragraphs = [
        f"## {title}: {first.result.rows:,} rows from {first.document_count:,} documents",
        format_class_table(group_by_system(evaluation)),
        format_markdown(build_summary_tables(evaluation.assessments)),
        *evaluation.notes,
        *(f"{name}: {latency.setting}; {latency.timed_rows} rows timed." for name, latency in latencies.items()),
    ]
    return "\n\n".join(paragraphs)


def draw_class_plot(systems: AssessmentsBySystem) -> Figure:
    """Plot errors against latency, on logarithmic axes because the classes are orders of magnitude apart."""
    figure = Figure(figsize=(11, 5.6), layout="constrained")
    grid = figure.subplots(2, len(CONFIGS), sharex=True, sharey="row")
    model_names = list(dict.fromkeys(assessments[0].extras["model"] for assessments in systems.values()))
    legend = []
    for label, assessments in systems.items():
        index = model_names.index(assessments[0].extras["model"])
        face_color = "white" if assessments[0].extras["output"] == "projected" else None
        style = {"color": f"C{index}", "marker": "Xos^vDP"[index], "ls": "", "mfc": face_color}
        legend.append(Line2D([], [], label=label, **style))
        for column, assessment in zip(grid.T, assessments, strict=True):
            for axes, metric in zip(column, ("diacritic_error_rate", "unwanted_edit_rate"), strict=True):
                value = getattr(assessment.result, metric)
                axes.plot(assessment.latency.p50_ms, value, clip_on=False, zorder=3, **style)
                if value and (interval := assessment.intervals[metric]):
                    axes.vlines(assessment.latency.p50_ms, *interval, color=style["color"], lw=1)
    for config, (top, bottom) in zip(CONFIGS, grid.T, strict=True):
        top.set_title(config)
        bottom.set(xscale="log", xlabel="Median latency for one row, ms")
        bottom.xaxis.set_major_formatter(StrMethodFormatter("{x:,g}"))
        for axes in (top, bottom):
            axes.set_yscale("symlog", linthresh=0.001, linscale=0.4)
            axes.set_ylim(0, 1)
            axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=1))
            axes.grid(color="0.9")
            axes.spines[["top", "right"]].set_visible(False)
    grid[0, 0].set_ylabel("Wrong candidates")
    grid[1, 0].set_ylabel("Unwanted edits")
    figure.legend(handles=legend, loc="outside lower center", ncols=5, frameon=False)
    return figure


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("directory", type=Path)
    parser.add_argument("training_dataset", type=Path)
    parser.add_argument("--scale", type=float, default=1, help="multiplies every budget and row count, for a trial run")
    parser.add_argument("--retime", action="store_true", help="repeat the timings, and reuse everything else")
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    directory, scale = arguments.directory, arguments.scale
    if not (directory / "standard" / MANIFEST_FILENAME).exists():
        build("standard", directory / "standard", configs=CONFIGS, baselines=False)
    models = train_models(directory, arguments.training_dataset, scale)
    taggers = ["echo", "lexicon", "reference", directory / "bilstm", directory / "encoder"]
    # The rows with the lowest ids are selected, so the smaller sample is a subset of the larger.
    samples = {
        "Taggers": (taggers, TAGGER_ROWS),
        "All classes": ([*taggers, directory / "generative", PROMPTED_SPEC], GENERATIVE_ROWS),
    }
    sections = ["## Training", format_budget_table(models)]
    for title, (specs, row_count) in samples.items():
        evaluation = evaluate(
            directory / "standard",
            specs,
            directory / title.lower().replace(" ", "-"),
            configs=CONFIGS,
            limit=max(2, math.ceil(scale * row_count)),
            guard=True,
            settings={"train": str(arguments.training_dataset)},
            threads=1,
            timing_seconds=scale * TIMING_SECONDS,
            retime=arguments.retime,
            on_progress=lambda message: print(f"\r{message:<70}", end="", file=sys.stderr),
        )
        sections.append(format_evaluation(title, evaluation))
    write_file_atomically(directory / "classes.md", "\n\n".join(sections) + "\n")
    draw_class_plot(group_by_system(evaluation)).savefig(directory / "classes.png", dpi=110)
    print(f"\nWrote classes.md and classes.png in {directory}.")


if __name__ == "__main__":
    main()
