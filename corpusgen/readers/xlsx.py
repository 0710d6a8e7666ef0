"""The source reader for Excel workbooks."""

import logging
import warnings
from collections.abc import Iterator
from functools import partial
from itertools import chain, islice
from typing import Any

from corpusgen.errors import UserError
from corpusgen.readers.columns import count_source_columns
from corpusgen.readers.delimited import collect_table_rows
from corpusgen.readers.delimited_parser import DelimitedTable
from corpusgen.readers.discovery import SourceFile
from corpusgen.readers.documents import MAX_BINARY_BYTES
from corpusgen.readers.header import HEADER_SEARCH_ROWS, ColumnCounter, is_plausible_header, strip_trailing_blanks
from corpusgen.readers.office import open_office_package
from corpusgen.readers.records import Records


def read_xlsx(file: SourceFile) -> Iterator[Records]:
    """Yield the rows of every visible sheet that has the text column."""
    count_columns = partial(count_source_columns, file.source)
    content = file.read_bytes(MAX_BINARY_BYTES)
    try:
        sheets = _read_sheets(content)
    except UserError as error:
        raise UserError(f"{file}: {error}") from None
    tables = {title: table for title, rows in sheets.items() if (table := _find_table(rows, count_columns))}
    # If no sheet has the text column, the first one produces the error that lists its columns.
    titles = [title for title, table in tables.items() if count_columns(table.header)] or list(tables)[:1]
    if count_columns(tables[titles[0]].header if titles else []) and (
        skipped := [it for it in tables if it not in titles]
    ):
        logging.getLogger(__name__).warning("%r: skipped sheets without the text column: %r", str(file), skipped)
    for title in titles:
        location = f'{file}: sheet "{title}"'
        yield from collect_table_rows(location, file.source, f"{location}, row ", tables[title])


def _read_sheets(content: bytes) -> dict[str, list[tuple[int, list[str]]]]:
    """Return the numbered rows of each visible sheet, with the cached values of formulas."""
    import openpyxl
    from openpyxl.utils.escape import unescape

    def format_cell(cell: Any) -> str:
        return "" if cell.value is None or cell.data_type == "e" else str(unescape(str(cell.value)))

    sheets = {}
    # openpyxl warns about the styles and extensions that it would lose on saving.
    with open_office_package(content, "XLSX") as stream, warnings.catch_warnings(action="ignore"):
        for sheet in openpyxl.load_workbook(stream, read_only=True, data_only=True).worksheets:
            if sheet.sheet_state == "visible":
                sheet.reset_dimensions()  # some writers record a wrong size, which would truncate the sheet
                rows = (strip_trailing_blanks(list(map(format_cell, row))) for row in sheet.iter_rows())
                sheets[sheet.title] = list(enumerate(rows, 1))
    return sheets


def _find_table(rows: list[tuple[int, list[str]]], count_columns: ColumnCounter) -> DelimitedTable | None:
    """Return the table under the first header that has the text column, or else under the first row of full width."""
    first_index = next((index for index, (_, row) in enumerate(rows) if row), None)
    if first_index is None:
        return None
    opening = [row for _, row in rows[first_index : first_index + HEADER_SEARCH_ROWS]]
    candidates = [i for i, names in enumerate(opening) if is_plausible_header(opening[:i], names, count_columns)]
    index = max(candidates, key=lambda i: (count_columns(opening[i]) > 0, len(opening[i]) > 1, -i))
    row_number, header = rows[first_index + index]
    body = islice(rows, first_index + index + 1, None)
    return DelimitedTable(
        header, row_number, ((number, list(chain(row, [""] * len(header)))[: len(header)]) for number, row in body)
    )
