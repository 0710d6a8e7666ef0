"""The options of `build` and `audit` that override keys of a source, through `Source.apply_overrides`."""

from typing import Annotated

import typer

EncodingOption = Annotated[
    str | None,
    typer.Option(
        "--encoding", help="The encoding of the source files, such as cp1250 or utf-16.", show_default="utf-8"
    ),
]
FormatOption = Annotated[
    str | None,
    typer.Option(
        "--format",
        help="The format of the source files, such as text, lines, markdown, html, jsonl or csv.",
        show_default="from each extension",
    ),
]
TextColumnOption = Annotated[
    str | None,
    typer.Option("--text-column", help="The column that holds the text. Dots separate nested JSON fields."),
]
