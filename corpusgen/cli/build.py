"""The `corpusgen build` command."""

import gc
import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from corpusgen.cli.options import WorkersOption
from corpusgen.cli.source_options import EncodingOption, FormatOption, TextColumnOption
from corpusgen.cli.terminal import create_console, escape_control_characters

if TYPE_CHECKING:
    from corpusgen.dataset.manifest import Manifest


def run_build(
    recipe: Annotated[str, typer.Argument(metavar="RECIPE", help="A YAML file, or the name of a built-in recipe.")],
    sources: Annotated[
        list[str] | None,
        typer.Option(
            "--source",
            metavar="PATH",
            help="A file, directory, glob or URL that replaces the recipe's sources. Repeatable.",
        ),
    ] = None,
    output_directory: Annotated[
        Path | None, typer.Option("--out", metavar="DIR", help="The output directory; by default out/<name>.")
    ] = None,
    configs: Annotated[
        list[str] | None,
        typer.Option("--config", metavar="NAME", help="Build only this config or sweep. Repeatable."),
    ] = None,
    workers: WorkersOption = None,
    limit: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Keep at most N rows that pass the quality filter.")
    ] = None,
    no_baseline: Annotated[bool, typer.Option("--no-baseline", help="Do not score the baselines.")] = False,
    scheduler: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster.")] = None,
    dropped_path: Annotated[
        Path | None,
        typer.Option("--dropped", metavar="FILE", help="Write each dropped row and its reason as JSON Lines."),
    ] = None,
    allow_code: Annotated[
        bool,
        typer.Option("--allow-code", help="Run the Python steps that the recipe names. Use it only if you trust it."),
    ] = False,
    encoding: EncodingOption = None,
    file_format: FormatOption = None,
    text_column: TextColumnOption = None,
) -> None:
    """Build a benchmark: Parquet shards, a card and a manifest."""
    # NumPy and SciPy would each start spinning BLAS threads, and a build multiplies no matrices.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from corpusgen.builder.build import build, get_default_output_directory

    manifest = build(
        recipe,
        output_directory,
        sources=sources or (),
        configs=configs or (),
        limit=limit,
        workers=workers,
        scheduler=scheduler,
        baselines=not no_baseline,
        dropped_path=dropped_path,
        allow_code=allow_code,
        encoding=encoding,
        format=file_format,
        text_column=text_column,
    )
    _print_summary(manifest, output_directory or get_default_output_directory(manifest.name))
    gc.freeze()  # The final garbage collection at exit would take a quarter of a second.


def _print_summary(manifest: Manifest, output_directory: Path) -> None:
    from rich import box
    from rich.table import Table

    from corpusgen.report.dataset_summary import build_baseline_table, build_noise_table, format_drop_counts

    console = create_console()
    print(
        escape_control_characters(f"Built and verified {output_directory}: {manifest.split_sizes} rows in each config.")
    )
    print(f"Rows dropped: {format_drop_counts(manifest)}.")
    summaries = {
        "Noise": build_noise_table(manifest),
        "Baselines on the test split, with 95% intervals": build_baseline_table(manifest),
    }
    for title, summary in summaries.items():
        table = Table(title=title, title_justify="left", box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
        for index, header in enumerate(summary.headers):
            table.add_column(header, justify="right" if index in summary.numeric_columns else "left", overflow="fold")
        for row in summary.rows:
            table.add_row(*map(escape_control_characters, row))
        if summary.rows:
            print()
            console.print(table)
    for note in manifest.notes:
        print(f"\n{escape_control_characters(note)}")
