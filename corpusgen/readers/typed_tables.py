"""Conversion of Arrow tables to records, for Parquet files and Hub datasets."""

from collections.abc import Iterable, Iterator

import pyarrow as pa

from corpusgen.errors import UserError
from corpusgen.readers.columns import ColumnSelection
from corpusgen.readers.records import Records, collect_records
from corpusgen.readers.source import Source

BATCH_ROWS = 1000


def select_table_columns(location: object, source: Source, schema: pa.Schema) -> ColumnSelection:
    """Select the columns of a table with `schema`. A struct's field is named `outer.inner`."""
    schema = _flatten_structs(schema.empty_table()).schema
    string_names = [field.name for field in schema if "string" in str(field.type) and "struct" not in str(field.type)]
    return ColumnSelection.from_names(location, source, schema.names, string_names)


def convert_tables(
    location: object, source: Source, tables: Iterable[pa.Table], selection: ColumnSelection | None = None
) -> Iterator[Records]:
    """Yield the records of `tables`. Without `selection`, the first table's schema determines the columns."""
    first_number = 1
    for nested_table in tables:
        selection = selection or select_table_columns(location, source, nested_table.schema)
        table = _flatten_structs(nested_table)
        if (valid_records := selection.extract_valid_records(table)) is not None:
            yield from valid_records
        else:
            try:
                rows = table.select(list(selection.names.values())).to_pylist()
            except UnicodeError:
                raise UserError(
                    f"{location}: a string after row {first_number - 1} is not UTF-8; write the table again"
                ) from None
            records = enumerate(map(selection.extract_record, rows), first_number)
            yield from collect_records(source, f"{location}: row ", records, selection.shape)
        first_number += len(table)


def _flatten_structs(table: pa.Table) -> pa.Table:
    """Return the columns of `table`, plus the fields of its structs under the names `outer.inner`."""
    nested = table
    while indices := [index for index, data_type in enumerate(nested.schema.types) if pa.types.is_struct(data_type)]:
        nested = nested.select(indices).flatten()
        table = pa.table([*table.columns, *nested.columns], names=[*table.column_names, *nested.column_names])
    return table
