"""Parsing of CSV and TSV files as spreadsheets and scripts write them, for sources and predictions."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, dropwhile, islice
from typing import Any, NamedTuple

from corpusgen.errors import UserError
from corpusgen.readers.files import InputFile
from corpusgen.readers.header import HEADER_SEARCH_ROWS, ColumnCounter, is_plausible_header, strip_trailing_blanks
from corpusgen.readers.lines import MAX_RECORD_CHARACTERS, TOO_LONG, Malformed, is_blank, read_lines

type Row = list[str] | Malformed

# The delimiter of a one-column table: a control character that text does not contain.
_NO_DELIMITER = "\x1f"
_QUOTED_FIELD = re.compile(r'"((?:[^"]|"")*+)"')
_TSV_FIELD = rf'(?:{_QUOTED_FIELD.pattern}|[^"\t\n]*+)'
_TSV_RECORD = re.compile(rf"{_TSV_FIELD}(?:\t{_TSV_FIELD})*+\n?")
# Excel quotes a field that contains a comma or a semicolon even if the delimiter is a tab.
_NEEDS_QUOTES = re.compile(r'[\t\n",;]|^\s|\s$|^$')


class DelimitedTable(NamedTuple):
    """A parsed table whose rows are read lazily."""

    header: list[str]
    header_line_number: int
    rows: Iterator[tuple[int, Row]]
    """Each row with its line number. A row that is not blank has a field for every column."""


class _Candidate(NamedTuple):
    line_index: int
    delimiter: str
    names: list[str]


class _LineTooLongError(Exception):
    pass


@contextmanager
def open_delimited_table(
    file: InputFile, count_columns: ColumnCounter, *, skip_initial_space: bool
) -> Iterator[DelimitedTable | None]:
    """Open a table delimited by tabs, commas, semicolons or vertical bars. Title lines may precede its header.

    Args:
        file: The file.
        count_columns: The function that recognizes the header.
        skip_initial_space: Whether to ignore spaces after a delimiter.

    Yields:
        The table, or None if the file is blank.

    Raises:
        UserError: The file cannot be read, or its first line is too long.
    """
    csv.field_size_limit(max(csv.field_size_limit(), MAX_RECORD_CHARACTERS))
    with file.open_text() as stream:
        lines = dropwhile(lambda numbered: is_blank(numbered[1]), read_lines(stream))
        opening = []
        for numbered in islice(lines, HEADER_SEARCH_ROWS):
            opening.append(numbered)
            if numbered[1] is TOO_LONG:
                break
        if not opening:
            yield None
            return
        if opening[0][1] is TOO_LONG:
            raise UserError(f"{file}:{opening[0][0]}: {TOO_LONG.problem}; a table starts with its column names")

        def split_line(line: str, delimiter: str) -> list[str]:
            return strip_trailing_blanks(
                next(csv.reader([line], delimiter=delimiter, skipinitialspace=skip_initial_space), [])
            )

        header = _find_header([line for _, line in opening if isinstance(line, str)], split_line, count_columns)
        line_number = opening[header.line_index][0]
        is_quoted = header.delimiter != "\t" or _is_quoted_tsv(file, line_number - 1)
        reader = csv.reader(
            map(_terminate_line, chain(opening[header.line_index + 1 :], lines)),
            delimiter=header.delimiter,
            quotechar='"' if is_quoted else None,
            strict=True,
            skipinitialspace=skip_initial_space,
        )
        yield DelimitedTable(header.names, line_number, _read_rows(reader, line_number, len(header.names)))


def _read_rows(reader: Any, line_offset: int, column_count: int) -> Iterator[tuple[int, Row]]:
    while True:
        line_number = line_offset + reader.line_num + 1
        try:
            row = next(reader, None)
        except csv.Error as error:
            malformed = Malformed(f"a quotation mark is misplaced or never closed ({error})")
            yield from ((number, malformed) for number in range(line_number, line_offset + reader.line_num + 1))
            continue
        except _LineTooLongError:
            line_offset += 1
            yield line_number, TOO_LONG
            continue
        if row is None:
            return
        if len(row) != column_count and any(map(str.strip, row if len(row) < column_count else row[column_count:])):
            yield line_number, Malformed(f"the row has {len(row)} fields and the header {column_count}")
        else:
            yield line_number, row


def _find_header(
    lines: Sequence[str], split_line: Callable[[str, str], list[str]], count_columns: ColumnCounter
) -> _Candidate:
    """Return the first plausible header that has the text column or, if there is none, the widest first one."""
    candidates = []
    for delimiter in (_NO_DELIMITER, "\t", ",", ";", "|"):
        rows = [split_line(line, delimiter) for line in lines]
        candidates += [
            _Candidate(index, delimiter, names)
            for index, names in enumerate(rows)
            if (delimiter == _NO_DELIMITER or delimiter in lines[index])
            and is_plausible_header(rows[:index], names, count_columns)
        ]
    if recognized := [candidate for candidate in candidates if count_columns(candidate.names)]:
        # A title may be the word "Text" alone, and `text;;` is not a one-column header.
        return max(recognized, key=lambda it: (len(it.names) > 1, -it.line_index, it.delimiter != _NO_DELIMITER))
    return max(candidates, key=lambda it: (len(it.names) > 1, -it.line_index, len(it.names)))


def _terminate_line(numbered: tuple[int, str | Malformed]) -> str:
    if isinstance(numbered[1], Malformed):
        raise _LineTooLongError
    return numbered[1] + "\n"


def _is_quoted_tsv(file: InputFile, header_index: int) -> bool:
    with file.open_text() as stream:
        lines = islice(read_lines(stream), header_index, None)
        return _has_csv_quoting(f"{line}\n" for _, line in lines if isinstance(line, str))


def _has_csv_quoting(lines: Iterable[str]) -> bool:
    """Return whether a CSV writer could have written every quotation mark, and must have written at least one.

    Spreadsheets quote the fields of a TSV file. Scripts do not, and their quotation marks are part of the text.
    """
    record_lines: list[str] = []

    def capture_lines() -> Iterator[str]:
        for line in lines:
            record_lines.append(line)
            yield line

    is_quoted, tab_count = False, None
    try:
        for _ in csv.reader(capture_lines(), delimiter="\t", strict=True):
            record = "".join(record_lines)
            if tab_count is None:
                is_quoted, tab_count = '"' in record, record.count("\t")
            if '"' in record:
                # A quotation that opens in one row and closes in a later one also parses as a multi-line field.
                spans_rows = len(record_lines) > 1 and all(line.count("\t") == tab_count for line in record_lines)
                if (tab_count and spans_rows) or not _TSV_RECORD.fullmatch(record):
                    return False
                is_quoted |= any(map(_NEEDS_QUOTES.search, _QUOTED_FIELD.findall(record)))
            record_lines.clear()
    except csv.Error:
        return False
    return is_quoted
