"""The `corpusgen audit` command."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from corpusgen.cli.source_options import EncodingOption, FormatOption, TextColumnOption
from corpusgen.cli.terminal import escape_control_characters
from corpusgen.errors import UserError

if TYPE_CHECKING:
    from corpusgen.corpus.audit import AuditReport


def run_audit(
    source: Annotated[
        str, typer.Argument(metavar="SOURCE", help="A file, directory, glob or URL; with --hub, a dataset id.")
    ],
    hub: Annotated[bool, typer.Option("--hub", help="SOURCE is a dataset on the Hugging Face Hub.")] = False,
    config: Annotated[str | None, typer.Option(help="The config of the Hub dataset.")] = None,
    split: Annotated[str | None, typer.Option(help="The split of the Hub dataset.")] = None,
    text_column: TextColumnOption = None,
    document_column: Annotated[str | None, typer.Option(help="The column that holds the document id.")] = None,
    encoding: EncodingOption = None,
    format: FormatOption = None,
    limit: Annotated[
        int | None, typer.Option(min=1, help="Stop after this many rows have passed the quality filter.")
    ] = None,
    dropped: Annotated[Path | None, typer.Option(help="Write the dropped rows to this new JSON Lines file.")] = None,
    workers: Annotated[
        int | None, typer.Option(min=1, help="The number of worker processes.", show_default="one per core")
    ] = None,
    json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """Measure the quality of a source, and show what a build would drop from it."""
    from pydantic import ValidationError

    from corpusgen.corpus.audit import audit
    from corpusgen.readers.source import Source

    try:
        parsed_source = Source(path=None if hub else source, hub=source if hub else None, config=config, split=split)
    except ValidationError as error:
        raise UserError(error.errors()[0]["msg"].removeprefix("Value error, ")) from None
    parsed_source = parsed_source.apply_overrides(encoding, format, text_column, document_column)
    report = audit(parsed_source, limit=limit, workers=workers, dropped_path=dropped)
    if json:
        print(report.model_dump_json(indent=2, ensure_ascii=True))
    else:
        print(escape_control_characters(_format_report(report)))


def _format_report(report: AuditReport) -> str:
    def format_optional_value(value: float | None, format_spec: str) -> str:
        return "-" if value is None else format(value, format_spec)

    values = {
        "rows": f"{report.rows:,} ({report.characters:,} characters)",
        "pass the filter": f"{report.passed_rows:,} ({report.passed_rows / report.rows:.1%})",
        "marks per 100 letters": f"{format_optional_value(report.marks_per_100_letters, '.2f')}"
        " (edited prose has 5 to 7)",
        "cedilla share": format_optional_value(report.cedilla_share, ".1%"),
        "spelling": f"{report.spelling} ({format_optional_value(report.old_spelling_share, '.1%')} pre-1993)",
        "duplicates": f"{report.duplicates:,}",
        "near-duplicates": f"{report.near_duplicates:,}",
    }
    lines = [f"{name:<23}{value}" for name, value in values.items()]
    for reason, count in report.drops.items():
        lines += ["", f"dropped as {reason}: {count:,}"]
        lines += [f"  {' '.join(example.splitlines())}" for example in report.examples.get(reason, [])]
    return "\n".join(lines)
