"""`corpusgen score`."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from corpusgen.cli.options import (
    ColumnOption,
    FoldOption,
    FormatOption,
    JsonOption,
    RevisionOption,
    SplitOption,
    TrackOption,
)
from corpusgen.cli.output import print_notes, print_results
from corpusgen.cli.terminal import create_console
from corpusgen.errors import UserError

if TYPE_CHECKING:
    from corpusgen.scoring.inputs.gold import GoldData
    from corpusgen.scoring.inputs.predictions import Predictions


def run_score(
    dataset: Annotated[str | None, typer.Argument(help="A directory or a Hub id.", show_default=False)] = None,
    predictions: Annotated[
        list[Path] | None,
        typer.Argument(help="Files of text lines, JSONL, CSV or Parquet; - is standard input.", show_default=False),
    ] = None,
    config: Annotated[
        list[str] | None,
        typer.Option(help="The config, unless the predictions record it: one for all files, or one for each."),
    ] = None,
    split: SplitOption = None,
    revision: RevisionOption = None,
    input: Annotated[
        Path | None,
        typer.Option(help="A file of inputs. By default, the input column of --target, or the stripped targets."),
    ] = None,
    target: Annotated[Path | None, typer.Option(help="A file of targets, instead of a dataset.")] = None,
    prediction: Annotated[list[Path] | None, typer.Option(help="Predictions for --target; may be repeated.")] = None,
    name: Annotated[
        list[str] | None, typer.Option(help="The system's name: one for all files, or one for each.")
    ] = None,
    column: ColumnOption = None,
    track: TrackOption = "restore",
    fold_cedillas: FoldOption = False,
    innocomp: Annotated[bool, typer.Option("--innocomp", help="Add the InnoComp study's eight scores.")] = False,
    details: Annotated[bool, typer.Option("--details", help="Add the breakdowns and confusions.")] = False,
    format: FormatOption = "table",
    json: JsonOption = False,
    report: Annotated[Path | None, typer.Option(help="Also write an HTML report to this file.")] = None,
    paper: Annotated[
        Path | None, typer.Option(metavar="DIRECTORY", help="Also write tables and figures for a paper here.")
    ] = None,
) -> None:
    """Score predictions against a dataset or a file of targets, with the echo baseline."""
    uses_gold_files = bool(input or target or prediction)
    if uses_gold_files and (dataset or config or split or revision):
        raise UserError(
            "--input, --target and --prediction cannot be combined with DATASET, --config, --split or --revision"
        )
    paths = prediction if uses_gold_files else predictions
    if not paths or (uses_gold_files and not target):
        raise UserError("pass DATASET and PREDICTIONS, or --target and --prediction")
    if report and report.suffix.lower() not in (".html", ".htm"):
        raise UserError(f"--report must end in .html, got {report}")
    if paper and paper.exists() and not paper.is_dir():
        raise UserError(f"--paper must be a directory, got the file {paper}")
    names, configs = _broadcast_option(name, paths, "--name"), _broadcast_option(config, paths, "--config")

    from corpusgen.report.score_tables import build_score_tables
    from corpusgen.scoring.assessment import ScoringOptions, assess_systems
    from corpusgen.scoring.inputs.gold import GoldData, select_gold_data
    from corpusgen.scoring.inputs.predictions import read_predictions

    if target:
        file_gold = GoldData.from_files(target, input, fold_cedillas=fold_cedillas, prefer_clean=track == "normalize")
    else:
        from corpusgen.dataset.loading import open_dataset

        stored = open_dataset(dataset or "", revision)

    def read_system(path: Path, name: str | None, config: str | None) -> tuple[str, GoldData, Predictions]:
        file = read_predictions(path, column)
        return name or file.name, file_gold if target else select_gold_data(stored, file, config, split), file

    options = ScoringOptions(track, fold_cedillas, innocomp, details=details or report is not None)
    with create_console(stderr=True).status("Scoring"):
        assessments = assess_systems(map(read_system, paths, names, configs, strict=True), options)
        if report:
            from corpusgen.report.html_report import write_report

            write_report(assessments, report)
        if paper:
            from corpusgen.report.paper import write_paper_files

            write_paper_files(assessments, paper)
    tables = build_score_tables(assessments, details)
    if len(assessments) > 1:
        from corpusgen.report.summary_tables import build_summary_tables

        tables = [*build_summary_tables(assessments), *tables]
    print_results("json" if json else format, tables, [assessment.as_dict() for assessment in assessments])
    print_notes(assessments)


def _broadcast_option(values: list[str] | None, paths: Sequence[Path], option: str) -> Sequence[str | None]:
    """Return one value of a repeatable option per file. A single value applies to every file."""
    if values and len(values) == len(paths):
        return values
    if values and len(values) > 1:
        raise UserError(
            f"{option} is given {len(values)} times for {len(paths)} file(s); pass it once, or once per file"
        )
    return [values[0] if values else None] * len(paths)
