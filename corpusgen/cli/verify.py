"""The `corpusgen verify` command."""

from collections.abc import Iterable
from typing import Annotated, NoReturn

import typer

from corpusgen.cli.options import WorkersOption
from corpusgen.cli.terminal import escape_control_characters


def run_verify(
    dataset: Annotated[str, typer.Argument(metavar="DATASET", help="A directory or a Hub id.")],
    revision: Annotated[str | None, typer.Option(help="A branch, tag or commit on the Hub.")] = None,
    workers: WorkersOption = None,
) -> None:
    """Check a dataset's checksums, rows and splits. Exits with status 1 on a violation."""
    from corpusgen.dataset.verification import verify

    report = verify(dataset, revision=revision, workers=workers)
    if report.manifest is None or not report.is_valid:
        exit_with_violations(report.violations)
    configs, split_sizes = ", ".join(report.manifest.configs), report.manifest.split_sizes
    print(escape_control_characters(f"{report.location}: no violations in {configs} ({split_sizes} rows each)"))
    print(f"digest {report.digest}")
    for label, names in report.benchmark_configs.items():
        print(escape_control_characters(f"matches {label}: {', '.join(names)}"))


def exit_with_violations(violations: Iterable[str]) -> NoReturn:
    """Print one line for each violation, and exit with status 1."""
    for violation in violations:
        print("violation:", escape_control_characters(violation).replace("\n", "\\n"))
    raise typer.Exit(1)
