"""The source readers for documents that are parsed whole: the markup formats, DOCX and PDF."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING

from corpusgen.errors import UserError
from corpusgen.readers import lines
from corpusgen.readers.discovery import SourceFile
from corpusgen.readers.lines import Malformed
from corpusgen.readers.records import DeferredRecords, Record, Records, collect_records
from corpusgen.readers.source import Source

if TYPE_CHECKING:
    from corpusgen.text.markup_formats import MarkupFormat

MAX_MARKUP_CHARACTERS = 30_000_000
MAX_BINARY_BYTES = 200_000_000


def read_markup(markup_format: MarkupFormat, file: SourceFile) -> Iterator[DeferredRecords]:
    """Yield the rendered text of a file in `markup_format`, one paragraph per line."""
    with file.open_text() as stream:
        document = stream.read(MAX_MARKUP_CHARACTERS + 1)
    if len(document) > MAX_MARKUP_CHARACTERS:
        raise UserError(
            f"{file}: a file in this format can have at most {MAX_MARKUP_CHARACTERS:,} characters; split it"
        )
    extract = partial(_extract_markup_paragraphs, document, markup_format)
    yield DeferredRecords(partial(_collect_paragraphs, str(file), file.source, extract), len(document), "prose")


def read_binary_document(
    extract_paragraphs: Callable[[bytes], list[str]], file: SourceFile
) -> Iterator[DeferredRecords]:
    """Yield the paragraphs that `extract_paragraphs` finds in the content of `file`."""
    content = file.read_bytes(MAX_BINARY_BYTES)
    extract = partial(extract_paragraphs, content)
    yield DeferredRecords(partial(_collect_paragraphs, str(file), file.source, extract), len(content), "prose")


def _extract_markup_paragraphs(document: str, markup_format: MarkupFormat) -> list[str]:
    from corpusgen.markup.registry import find_paragraphs
    from corpusgen.markup.segments import render_paragraph

    paragraphs = list(map(render_paragraph, find_paragraphs(document, markup_format)))
    if markup_format == "subtitles" and not paragraphs and document.strip() not in ("", "WEBVTT"):
        raise UserError("no subtitle cue has text; a cue starts with a line such as 00:00:01,000 --> 00:00:03,000")
    return paragraphs


def _collect_paragraphs(location: str, source: Source, extract: Callable[[], list[str]]) -> Iterator[Records]:
    """Yield the paragraphs as running text. A document that cannot be parsed is one malformed record."""
    try:
        paragraphs = extract()
    except UserError as error:
        if source.malformed == "error":
            raise UserError(
                f"{location}: {error}; fix or remove the file, or give the source `malformed: skip` in a recipe"
            ) from None
        return collect_records(source, f"{location}:", [(1, Malformed(str(error)))], "prose")
    return collect_records(source, f"{location}: paragraph ", _group_paragraphs(paragraphs), "prose")


def _group_paragraphs(paragraphs: list[str]) -> Iterator[tuple[int, Record]]:
    start = size = 0
    for end, paragraph in enumerate(paragraphs, 1):
        size += len(paragraph)
        if size >= lines.BLOCK_CHARACTERS or end == len(paragraphs):
            yield end, {"text": "\n\n".join(paragraphs[start:end])}
            start, size = end, 0
