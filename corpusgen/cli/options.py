"""Command-line options that several commands share."""

from typing import Annotated, Literal

import typer

SplitOption = Annotated[
    str | None, typer.Option(help="The split. By default, the one that the predictions record, or else test.")
]
RevisionOption = Annotated[str | None, typer.Option(help="The branch, tag or commit on the Hub, as after @ in an id.")]
ColumnOption = Annotated[
    str | None, typer.Option(help="The column or key that holds the predictions, if it has a non-standard name.")
]
TrackOption = Annotated[
    Literal["restore", "normalize"],
    typer.Option(help="restore: marks only, against the target. normalize: any repair, against the clean text."),
]
FoldOption = Annotated[bool, typer.Option("--fold-cedillas", help="Accept ş and ţ for ș and ț.")]
FormatOption = Annotated[
    Literal["table", "json", "markdown", "csv", "latex"], typer.Option("--format", help="The output format.")
]
JsonOption = Annotated[bool, typer.Option("--json", help="The same as --format json.")]
WorkersOption = Annotated[
    int | None, typer.Option(min=1, metavar="N", help="The number of processes; by default, one for each usable core.")
]
