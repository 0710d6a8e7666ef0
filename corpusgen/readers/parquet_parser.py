"""Opening a Parquet file, for sources and predictions."""

from collections.abc import Iterator
from contextlib import contextmanager

import pyarrow as pa
import pyarrow.parquet as pq

from corpusgen.errors import UserError
from corpusgen.readers.files import InputFile


@contextmanager
def open_parquet(file: InputFile) -> Iterator[pq.ParquetFile]:
    """Open `file` as Parquet.

    Raises:
        UserError: The file cannot be read, or Arrow rejects its content while it is open.
    """
    with file.open_bytes(seekable=True) as stream:
        try:
            yield pq.ParquetFile(stream, buffer_size=1 << 20, pre_buffer=False)
        except pa.ArrowException as error:
            raise UserError(f"{file}: cannot be read; it is not a valid Parquet file ({error})") from None
