"""The source readers for plain text."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import zip_longest

from corpusgen.errors import UserError
from corpusgen.readers.columns import count_source_columns
from corpusgen.readers.delimited import read_delimited
from corpusgen.readers.discovery import SourceFile, resolve_file
from corpusgen.readers.header import HEADER_SEARCH_ROWS, is_plausible_header, strip_trailing_blanks
from corpusgen.readers.lines import Malformed, is_blank, read_blocks, read_lines
from corpusgen.readers.records import Record, Records, collect_records

_TABLE_SEARCH_CHARACTERS = 1 << 16
_ITEM_LABEL = re.compile(r"\W{1,3}|\(?[\w.]{1,8}[.)]|.{1,30}:")


def read_text(file: SourceFile) -> Iterator[Records]:
    """Yield running text in blocks that end at a paragraph boundary, or the records of a delimited table.

    Raises:
        UserError: The file is a table without a recognized header, and the source does not state its format.
    """
    if file.source.format is None and _is_table(file):
        return read_delimited(file)
    return collect_records(file.source, f"{file}:", _read_paragraph_blocks(file), "prose")


def read_line_records(file: SourceFile) -> Iterator[Records]:
    """Yield each line as one row, with the id on the same line of the source's `document_ids`."""
    return collect_records(file.source, f"{file}:", _pair_lines_with_ids(file), "sentences")


def _is_table(file: SourceFile) -> bool:
    """Return whether a .txt file is a delimited table, such as the tab-delimited text that Excel saves."""
    with file.open_text() as stream:
        opening = stream.read(_TABLE_SEARCH_CHARACTERS).split("\n")[:HEADER_SEARCH_ROWS]
    count_columns = partial(count_source_columns, file.source)
    for delimiter in ",;|\t":
        rows = [strip_trailing_blanks([field.strip('"') for field in line.split(delimiter)]) for line in opening]
        for index, names in enumerate(rows):
            # In prose, a space follows a comma or a semicolon.
            is_delimited = sum(map(bool, names)) > 1 and (delimiter == "\t" or f"{delimiter} " not in opening[index])
            if is_delimited and count_columns(names) and is_plausible_header(rows[:index], names, count_columns):
                return True
    # A tab also indents a paragraph, or follows a bullet, an item number or a speaker's name.
    rows = [row for row in rows if row]
    table_rows = [row for row in rows if sum(map(bool, row)) > 1 and not _ITEM_LABEL.fullmatch(row[0].strip())]
    if len(table_rows) > 1 and len(table_rows) >= 0.8 * len(rows):
        columns = ", ".join(f'"{name[:40]}"' for name in table_rows[0][:30])
        raise UserError(
            f"{file}: the lines are tab-delimited fields, and the first ones are {columns}; if they are a header, name "
            "the text's column with --text-column or the source's `text_column`, and otherwise add a header, or pass "
            "--format text to keep the tabs in the text"
        )
    return False


def _pair_lines_with_ids(file: SourceFile) -> Iterator[tuple[int, Record]]:
    with file.open_text() as stream:
        if file.source.document_ids is None:
            yield from ((n, _create_record(line, None)) for n, line in read_lines(stream) if not is_blank(line))
            return
        id_file = resolve_file(file.source, file.source.document_ids)
        pairs = zip_longest(read_lines(stream), _read_ids(id_file), fillvalue=(0, ""))
        for (line_number, line), (id_number, document_id) in pairs:
            if is_blank(line) != is_blank(document_id) and not (line_number and id_number):
                raise UserError(
                    f"{file} and {id_file} differ in length at line {line_number or id_number}; `document_ids` needs "
                    "one id for each line"
                )
            if not is_blank(line):
                yield line_number, _create_record(line, document_id)


def _read_ids(file: SourceFile) -> Iterator[tuple[int, str | Malformed]]:
    with file.open_text() as stream:
        yield from read_lines(stream)


def _create_record(line: str | Malformed, document_id: object) -> Record:
    return line if isinstance(line, Malformed) else {"text": line, "document": document_id}


def _read_paragraph_blocks(file: SourceFile) -> Iterator[tuple[int, Record]]:
    pending = ""
    with file.open_text() as stream:
        for line_number, block in read_blocks(stream):
            if isinstance(block, Malformed):
                yield line_number, block
                continue
            # Unwrapping needs whole paragraphs, so an incomplete one is carried over to the next block.
            end = next((index + 2 for ending in ("\n\n", ".\n") if (index := block.rfind(ending)) >= 0), len(block))
            yield line_number, {"text": pending + block[:end]}
            pending = block[end:]
    if pending:
        yield line_number, {"text": pending}
