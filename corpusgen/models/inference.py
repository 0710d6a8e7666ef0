"""`corpusgen.restore`: restoration of strings and files with any model."""

import warnings
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import Literal, TypedDict, Unpack, overload

from corpusgen.errors import UserError
from corpusgen.models.backends import create_backend
from corpusgen.models.documents.files import FileTask, plan_file_tasks
from corpusgen.models.documents.formats import detect_format, get_extension_format, validate_format
from corpusgen.models.documents.restorer import Change, DocumentRestorer
from corpusgen.models.restorer import Restorer
from corpusgen.models.stream import BLOCK_BYTES, RestoredChunk, restore_document, restore_stream
from corpusgen.system.files import replace_atomically
from corpusgen.text.markup_formats import MarkupFormat

type Model = str | Path | Restorer


class _Options(TypedDict, total=False):
    wrapped: bool
    format: str | None
    fix_marks: bool
    min_confidence: float
    terms: Iterable[str] | Path


@overload
def restore(
    text: str | Path | Iterable[str] | Iterable[Path],
    model: Model = ...,
    *,
    diff: Literal[True],
    output_directory: str | Path | None = ...,
    **options: Unpack[_Options],
) -> list[Change]: ...
@overload
def restore(
    text: Path | Iterable[Path], model: Model = ..., *, output_directory: str | Path, **options: Unpack[_Options]
) -> list[Path]: ...
@overload
def restore(text: str | Path, model: Model = ..., **options: Unpack[_Options]) -> str: ...  # type: ignore[overload-overlap]
@overload
def restore(text: Iterable[str] | Iterable[Path], model: Model = ..., **options: Unpack[_Options]) -> list[str]: ...
def restore(
    text: str | Path | Iterable[str] | Iterable[Path],
    model: Model = "reference",
    *,
    wrapped: bool = False,
    format: str | None = None,
    fix_marks: bool = False,
    min_confidence: float = 0.0,
    terms: Iterable[str] | Path = (),
    diff: bool = False,
    output_directory: str | Path | None = None,
) -> str | list[str] | list[Path] | list[Change]:
    """Restore the marks of Romanian prose. No other character changes, and neither do markup and frozen spans.

    Args:
        text: A document as a string, a `Path` of a file or directory, or an iterable of either.
        model: A model spec or a loaded restorer. A bundled model is loaded once per process.
        wrapped: Whether sentences continue across line breaks. Words hyphenated at a line end are then joined.
        format: One of `text`, `markdown`, `html`, `xml`, `latex` and `subtitles`. None uses a file's extension, and
            otherwise the content.
        fix_marks: Whether the model may also remove and change the marks of the input, as OCR output needs.
        min_confidence: The probability that every decision in a word must reach for the word to change.
        terms: Words and phrases to leave unchanged, or the `Path` of a file that has one on each line.
        diff: Whether to return the changed words instead of the text.
        output_directory: The directory to write restored files to. An input is never overwritten.

    Returns:
        A list of `Change` if `diff` is set, and otherwise the written paths if `output_directory` is set. Without
        either, a string for one string or file, and a list of strings for an iterable or a directory.

    Raises:
        UserError: An option or the model is invalid, a file is not UTF-8, a document has a format that cannot be
            restored safely, or an output would overwrite an input.
    """
    if not isinstance(text, str | Path | Iterable) or isinstance(text, bytes | dict):
        raise UserError(f"text must be a string, a Path or an iterable of either, got {type(text).__name__}")
    items: list[str | Path] = [text] if isinstance(text, str | Path) else [*text]
    paths, strings = (
        [item for item in items if isinstance(item, Path)],
        [item for item in items if isinstance(item, str)],
    )
    if len(items) not in (len(paths), len(strings)):
        types = ", ".join(sorted({type(item).__name__ for item in items}))
        raise UserError(f"text must hold only strings or only Paths, got {types}")
    if strings and output_directory is not None:
        raise UserError("output_directory needs files as input; pass text as a pathlib.Path")
    markup_format = validate_format(format)
    directory = None if output_directory is None else Path(output_directory)
    tasks, _ = plan_file_tasks(paths, directory, has_format=markup_format is not None)
    restorer = create_document_restorer(model, wrapped, fix_marks, min_confidence, terms)

    changes, outputs = list[Change](), list[str]()
    for index, string in enumerate(strings):
        name = "text" if isinstance(text, str) else f"text[{index}]"
        chunk = restore_document(string, restorer, markup_format or detect_format(string[:BLOCK_BYTES], name))
        changes += chunk.list_changes(name) if diff else []
        outputs.append(chunk.text)
    for task in tasks:
        parts = []
        for chunk in restore_file(task, restorer, markup_format):
            changes += chunk.list_changes(str(task.input_path)) if diff else []
            parts += [] if diff or directory else [chunk.text]
        outputs.append("".join(parts))
    for message in describe_failures(restorer):
        warnings.warn(message, stacklevel=2)
    if diff:
        return changes
    if directory:
        return [task.output_path for task in tasks if task.output_path]
    return outputs[0] if isinstance(text, str) or (isinstance(text, Path) and not text.is_dir()) else outputs


def create_document_restorer(
    model: Model, wrapped: bool, fix_marks: bool, min_confidence: float, terms: Iterable[str] | Path
) -> DocumentRestorer:
    """Load `model` and combine it with the options, which are those of `restore`."""
    if isinstance(terms, str):
        raise UserError(f"terms must be a list of strings or the Path of a file, got the string {terms!r:.60}")
    terms = _read_terms(terms) if isinstance(terms, Path) else terms
    if isinstance(model, str | Path):
        model = _load_bundled_model(model) if model in ("reference", "lexicon") else create_backend(model).load()
    elif not hasattr(model, "restore"):
        raise UserError(f"model must be a model spec or a restorer, got {type(model).__name__}")
    return DocumentRestorer(model, wrapped=wrapped, fix_marks=fix_marks, min_confidence=min_confidence, terms=terms)


def restore_file(
    task: FileTask, restorer: DocumentRestorer, markup_format: MarkupFormat | None
) -> Iterator[RestoredChunk]:
    """Yield the restored chunks of a file. If the task has an output path, write them to it atomically as well."""
    markup_format = markup_format or get_extension_format(task.input_path)
    with task.input_path.open("rb") as source:
        chunks = restore_stream(source, restorer, str(task.input_path), markup_format)
        if task.output_path is None:
            yield from chunks
            return
        task.output_path.parent.mkdir(parents=True, exist_ok=True)
        with replace_atomically(task.output_path) as temporary_path, temporary_path.open("wb") as output:
            for chunk in chunks:
                output.write(chunk.text.encode())
                yield chunk


def describe_failures(restorer: DocumentRestorer) -> list[str]:
    """Return one message for each reason for which the model has failed on rows."""
    return [
        f"{row_count:,} row(s) got no usable reply ({reason}), and are unchanged"
        for reason, row_count in restorer.failure_counts.items()
    ]


@cache
def _load_bundled_model(name: str) -> Restorer:
    return create_backend(name).load()


def _read_terms(path: Path) -> list[str]:
    try:
        return [term for line in path.read_text(encoding="utf-8-sig").splitlines() if (term := line.strip())]
    except UnicodeDecodeError:
        raise UserError(f"the terms file {path} is not UTF-8") from None
    except OSError as error:
        raise UserError(f"cannot read the terms file {path}: {error.strerror}") from None
