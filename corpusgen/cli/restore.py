"""`corpusgen restore`."""

import os
import sys
from io import BufferedIOBase
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, cast

import typer

from corpusgen.cli.evaluate import MODEL_SPEC_HELP
from corpusgen.cli.terminal import escape_control_characters
from corpusgen.errors import UserError

if TYPE_CHECKING:
    from corpusgen.models.documents.restorer import Change
    from corpusgen.models.stream import RestoredChunk

_STANDARD_INPUT = "standard input"


def run_restore(
    files: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[FILE]...", help="UTF-8 files or directories. The default, -, is standard input."),
    ] = None,
    model: Annotated[str, typer.Option(metavar="SPEC", help=MODEL_SPEC_HELP)] = "reference",
    output_directory: Annotated[
        Path | None,
        typer.Option("--out", metavar="DIRECTORY", help="Write the restored files here. Inputs are never overwritten."),
    ] = None,
    markup_format: Annotated[
        str | None,
        typer.Option(
            "--format",
            metavar="FORMAT",
            help="text, markdown, html, xml, latex or subtitles. By default, the extension or the content decides.",
        ),
    ] = None,
    wrapped: Annotated[
        bool, typer.Option("--wrapped", help="Sentences and hyphenated words continue across line breaks.")
    ] = False,
    fix_marks: Annotated[
        bool, typer.Option("--fix-marks", help="Also remove and change the marks of the input, as OCR output needs.")
    ] = False,
    min_confidence: Annotated[
        float, typer.Option(metavar="P", help="Change a word only if the model gives it at least this probability.")
    ] = 0.0,
    terms: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Words and phrases to leave unchanged, one on each line.")
    ] = None,
    diff: Annotated[
        bool, typer.Option("--diff", help="List each changed word with its line and column, instead of the text.")
    ] = False,
) -> None:
    """Restore the marks of Romanian prose. Markup, code, foreign phrases and existing marks are left unchanged."""
    from corpusgen.models.documents.files import plan_file_tasks
    from corpusgen.models.documents.formats import validate_format

    paths = [path for path in files or [] if str(path) != "-"]
    if paths and len(paths) < len(files or []):
        raise UserError("standard input (-) cannot be combined with files")
    if output_directory and not paths:
        raise UserError("--out needs files as input; redirect standard output to save the result of standard input")
    if not (output_directory or diff) and (len(paths) > 1 or any(path.is_dir() for path in paths)):
        raise UserError("several files or a directory need --out DIRECTORY, or --diff to list the changes")
    if not output_directory:
        _check_standard_output(paths)
    selected_format = validate_format(markup_format)
    tasks, skipped = plan_file_tasks(paths, output_directory, has_format=selected_format is not None)

    from corpusgen.models.inference import create_document_restorer, describe_failures, restore_file
    from corpusgen.models.stream import restore_stream

    def write_chunk(chunk: RestoredChunk, name: str) -> None:
        if diff:
            sys.stdout.buffer.write("".join(map(_format_change, chunk.list_changes(name))).encode())
        elif not output_directory:
            sys.stdout.buffer.write(chunk.text.encode())
        sys.stdout.buffer.flush()

    restorer = create_document_restorer(model, wrapped, fix_marks, min_confidence, terms or ())
    if not paths:
        source = cast("BufferedIOBase", sys.stdin.buffer)
        for chunk in restore_stream(source, restorer, _STANDARD_INPUT, selected_format):
            write_chunk(chunk, _STANDARD_INPUT)
    for task in tasks:
        for chunk in restore_file(task, restorer, selected_format):
            write_chunk(chunk, str(task.input_path))
    notes = describe_failures(restorer)
    if skipped:
        notes.append(f"skipped {len(skipped):,} file(s) that have no prose extension, such as {skipped[0]}")
    for note in notes:
        print(escape_control_characters(f"note: {note}"), file=sys.stderr)
    if output_directory:
        print(escape_control_characters(f"Restored {len(tasks):,} file(s) to {output_directory}"), file=sys.stderr)


def _check_standard_output(paths: list[Path]) -> None:
    """Raise `UserError` if standard output is redirected to one of the input files."""
    try:
        output_status = os.fstat(sys.stdout.fileno())
    except OSError:
        return
    for path in paths:
        if path.is_file() and os.path.samestat(path.stat(), output_status):
            raise UserError(f"standard output is redirected to the input {path}; write to another file")


def _format_change(change: Change) -> str:
    confidence = "" if change.confidence is None else f" ({change.confidence:.3f})"
    location = f"{escape_control_characters(change.source)}:{change.line}:{change.column}"
    return f"{location}: {change.before} -> {change.after}{confidence}\n"
