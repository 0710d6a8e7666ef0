"""The source reader for datasets on the Hugging Face Hub."""

from collections.abc import Iterator

import pyarrow as pa

from corpusgen.errors import UserError
from corpusgen.readers.records import Records
from corpusgen.readers.source import Source
from corpusgen.readers.typed_tables import BATCH_ROWS, convert_tables


def read_hub(source: Source) -> Iterator[Records]:
    """Stream the records of `source.hub`."""
    return convert_tables(source.hub, source, _stream_tables(source))


def _stream_tables(source: Source) -> Iterator[pa.Table]:
    import datasets

    try:
        rows = datasets.load_dataset(
            source.hub, source.config, split=source.split or "train", revision=source.revision, streaming=True
        )
        yield from rows.with_format("arrow").iter(BATCH_ROWS)
    # The client raises its own errors, those of its HTTP library and built-in ones, with no common base class.
    except Exception as error:
        raise UserError(
            f"{source.hub}: cannot be read from the Hub; check the connection, and the source's `hub`, `config`, "
            f"`split` and `revision`. {error}"
        ) from None
