"""The reader for each format, and the resolution of sources to files."""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, count

import pyarrow as pa

from corpusgen.readers.conllu import read_conllu
from corpusgen.readers.delimited import read_delimited
from corpusgen.readers.discovery import SourceFile, find_files, resolve_file
from corpusgen.readers.documents import read_binary_document, read_markup
from corpusgen.readers.docx import extract_docx_paragraphs
from corpusgen.readers.files import Format
from corpusgen.readers.hub import read_hub
from corpusgen.readers.json_files import read_json
from corpusgen.readers.parquet import read_parquet
from corpusgen.readers.pdf import extract_pdf_paragraphs
from corpusgen.readers.plain_text import read_line_records, read_text
from corpusgen.readers.records import DeferredRecords, Records
from corpusgen.readers.source import Source
from corpusgen.readers.xlsx import read_xlsx

READERS: dict[Format | None, Callable[[SourceFile], Iterator[Records | DeferredRecords]]] = {
    "text": read_text,
    "lines": read_line_records,
    "markdown": partial(read_markup, "markdown"),
    "html": partial(read_markup, "html"),
    "xml": partial(read_markup, "xml"),
    "latex": partial(read_markup, "latex"),
    "subtitles": partial(read_markup, "subtitles"),
    "docx": partial(read_binary_document, extract_docx_paragraphs),
    "pdf": partial(read_binary_document, extract_pdf_paragraphs),
    "jsonl": read_json,
    "json": read_json,
    "csv": read_delimited,
    "tsv": read_delimited,
    "xlsx": read_xlsx,
    "parquet": read_parquet,
    "conllu": read_conllu,
}


@dataclass(frozen=True)
class ResolvedSource:
    """A source with the list of its files."""

    source: Source
    name: str
    """The source's label, with a numeric suffix if an earlier source has the same label."""
    files: list[SourceFile]
    skipped_files: list[str]
    """The relative paths of the files of unknown format."""

    def read_records(self) -> Iterator[Records]:
        """Yield the records of every file, in order.

        Each table has the additional column `file`, which is unique among all sources and contains no local directory.

        Raises:
            UserError: A file cannot be read, or a record is malformed.
        """
        for block in self.read_blocks():
            yield from block.parse() if isinstance(block, DeferredRecords) else [block]

    def read_blocks(self) -> Iterator[Records | DeferredRecords]:
        """Yield what `read_records` yields, leaving JSON Lines and whole documents for the caller to parse."""
        streams = ((file.relative_path, READERS[file.format](file)) for file in self.files)
        for relative_path, stream in streams if self.files else [("", read_hub(self.source))]:
            # A file name need not be valid Unicode.
            label = f"{self.name}/{relative_path}".removesuffix("/").encode(errors="replace").decode()
            document_id = relative_path if self.source.files else None
            for block in stream:
                if isinstance(block, DeferredRecords):
                    parse = partial(_parse_and_label, block.parse, label, document_id)
                    yield replace(block, parse=parse, column_names=(*block.column_names, "file"))
                else:
                    yield _label_records(block, label, document_id)


def _parse_and_label(parse: Callable[[], Iterator[Records]], label: str, document_id: str | None) -> Iterator[Records]:
    return (_label_records(records, label, document_id) for records in parse())


def _label_records(records: Records, label: str, document_id: str | None) -> Records:
    """Add the `file` column, and give running text the id `document_id`."""
    table = records.table.append_column("file", pa.repeat(label, len(records.table)))
    if document_id and records.shape == "prose":
        table = table.set_column(1, "document", pa.repeat(pa.scalar(document_id, pa.large_string()), len(table)))
    return Records(table, records.shape, tuple(f"{label}:{problem}" for problem in records.malformed))


def resolve_sources(sources: Sequence[Source]) -> list[ResolvedSource]:
    """Find the files of every source, so that a missing file is reported before any is read.

    Args:
        sources: The sources of a recipe.

    Returns:
        The resolved sources, in the same order and with unique names.

    Raises:
        UserError: A path does not exist or contains no readable file.
    """
    resolved: list[ResolvedSource] = []
    for source in sources:
        reserved_names = {earlier.name for earlier in resolved}
        names = chain([source.label], (f"{source.label}-{suffix}" for suffix in count(2)))
        name = next(name for name in names if name not in reserved_names)
        files, skipped_files = ([], []) if source.hub else find_files(source)
        if source.document_ids:
            resolve_file(source, source.document_ids)
        if skipped_files:
            logging.getLogger(__name__).warning(
                "%r: skipped files of unknown format: %s", name, _format_file_list(skipped_files)
            )
        resolved.append(ResolvedSource(source, name, files, skipped_files))
    return resolved


def _format_file_list(names: list[str]) -> str:
    return ", ".join(map(repr, names[:5])) + (f" and {len(names) - 5:,} more" if len(names) > 5 else "")
