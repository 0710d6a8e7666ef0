"""The `preview` command."""

from pathlib import Path
from typing import Annotated

import typer

from corpusgen.cli.terminal import create_console


def run_preview(
    recipe: Annotated[str, typer.Argument(metavar="RECIPE", help="A YAML file, or the name of a built-in recipe.")],
    text: Annotated[list[str] | None, typer.Option(help="Use this text instead of the recipe's source.")] = None,
    source: Annotated[list[str] | None, typer.Option(help="Use this file or directory as the source.")] = None,
    config: Annotated[list[str] | None, typer.Option(help="Show only this config.")] = None,
    rows: Annotated[int, typer.Option(min=1, max=1000, help="The number of source rows to show.")] = 5,
    sheet: Annotated[Path | None, typer.Option(help="Write a PNG of the first ocr step's images and output.")] = None,
    allow_code: Annotated[
        bool, typer.Option("--allow-code", help="Run the Python steps that the recipe names. Only for trusted recipes.")
    ] = False,
) -> None:
    """Show a recipe's output for a few rows, with edits and protected spans in color."""
    from corpusgen.builder.preview import Preview
    from corpusgen.builder.recipe import load_recipe
    from corpusgen.cli.diff import LEGEND, build_diff_table

    sample = Preview.from_recipe(load_recipe(recipe, source, rows, allow_code=allow_code), text, config)
    if sheet:
        sample.render_contact_sheet().save(sheet, format="PNG")
    output = create_console()
    for rows_by_config in sample.compute_rows():
        output.print(build_diff_table(rows_by_config), "", sep="\n")
    if output.color_system:
        output.print(LEGEND)
