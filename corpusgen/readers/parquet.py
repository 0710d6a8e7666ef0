"""The source reader for Parquet."""

from collections.abc import Iterator

import pyarrow as pa

from corpusgen.readers.discovery import SourceFile
from corpusgen.readers.parquet_parser import open_parquet
from corpusgen.readers.records import Records
from corpusgen.readers.typed_tables import BATCH_ROWS, convert_tables, select_table_columns


def read_parquet(file: SourceFile) -> Iterator[Records]:
    """Yield the records of a Parquet file, reading only the selected columns."""
    with open_parquet(file) as parquet:
        selection = select_table_columns(file, file.source, parquet.schema_arrow)
        batches = parquet.iter_batches(BATCH_ROWS, columns=list(selection.names.values()), use_threads=False)
        yield from convert_tables(file, file.source, map(pa.table, batches), selection)
