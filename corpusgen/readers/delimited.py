"""The source reader for CSV and TSV."""

from collections.abc import Iterator
from functools import partial

from corpusgen.readers.columns import ColumnSelection, count_source_columns
from corpusgen.readers.delimited_parser import DelimitedTable, open_delimited_table
from corpusgen.readers.discovery import SourceFile
from corpusgen.readers.lines import Malformed
from corpusgen.readers.records import Record, Records, collect_records
from corpusgen.readers.source import Source


def read_delimited(file: SourceFile) -> Iterator[Records]:
    """Yield the records of a CSV or TSV file."""
    with open_delimited_table(file, partial(count_source_columns, file.source), skip_initial_space=True) as table:
        if table is not None:
            yield from collect_table_rows(file, file.source, f"{file}:", table)


def collect_table_rows(
    location: object, source: Source, location_prefix: str, table: DelimitedTable
) -> Iterator[Records]:
    """Yield the records of a table of strings, skipping blank rows and repetitions of the header."""
    selection = ColumnSelection.from_names(location, source, table.header)
    column_indices = {role: table.header.index(name) for role, name in selection.names.items()}

    def iter_records() -> Iterator[tuple[int, Record]]:
        for line_number, row in table.rows:
            if isinstance(row, Malformed):
                yield line_number, row
            elif row != table.header and any(map(str.strip, row)):
                yield line_number, {role: row[index] for role, index in column_indices.items()}

    return collect_records(source, location_prefix, iter_records(), selection.shape)
