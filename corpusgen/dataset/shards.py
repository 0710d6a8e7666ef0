"""Reading and writing Parquet shards. Equal rows give equal bytes, and a shard's name contains its checksum."""

import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from corpusgen.dataset.manifest import FORMAT_VERSION, CorruptDatasetError, Shard
from corpusgen.system.files import compute_file_sha256, replace_atomically
from corpusgen.text.schema import ROW_SCHEMA

ROW_GROUP_BYTES = 16 << 20
"""The in-memory size of a row group. A reader holds one row group at a time."""

_SPLIT_FIELD = pa.field("split", pa.string())
_SHARD_SCHEMAS = {1: ROW_SCHEMA, 2: ROW_SCHEMA.append(_SPLIT_FIELD)}
"""The Parquet schema of each format version."""

_DICTIONARY_COLUMNS = [
    *("doc_id", "source", "split", "edits.list.element.step", "protected.list.element.kind"),
    *(f"edits.list.element.{name}" for name in ("start", "end", "clean_start", "clean_end")),
]


def write_shard(directory: Path, config: str, split: str, shard_index: int, tables: Iterable[pa.Table]) -> Shard:
    """Write rows as one shard of a dataset.

    The file name ends in a prefix of the checksum. `datasets` caches by file name, and would otherwise serve the old
    rows of a directory that was rebuilt.

    Args:
        directory: The dataset directory.
        config: The name of the config.
        split: The name of the split.
        shard_index: The index of the shard within the split.
        tables: The rows, with the schema `ROW_SCHEMA`. At least one table must be non-empty.

    Returns:
        The manifest entry of the shard.
    """
    (directory / config).mkdir(parents=True, exist_ok=True)
    unnamed_path, row_count = directory / config / f".{os.urandom(6).hex()}", 0
    options = {"compression": "zstd", "compression_level": 1, "write_statistics": False, "write_batch_size": 8192}
    with replace_atomically(unnamed_path) as temporary_path:
        schema = _SHARD_SCHEMAS[FORMAT_VERSION]
        with pq.ParquetWriter(temporary_path, schema, use_dictionary=_DICTIONARY_COLUMNS, **options) as writer:
            for row_group in _iter_row_groups(tables):
                split_column = pa.repeat(split, len(row_group))
                writer.write_table(row_group.append_column(_SPLIT_FIELD, split_column), row_group_size=len(row_group))
                row_count += len(row_group)
        sha256, byte_count = compute_file_sha256(temporary_path), temporary_path.stat().st_size
    relative_path = f"{config}/{split}-{shard_index:05}-{sha256[:12]}.parquet"
    unnamed_path.replace(directory / relative_path)
    return Shard(path=relative_path, split=split, rows=row_count, bytes=byte_count, sha256=sha256)


def verify_shard_checksum(path: Path, shard: Shard) -> None:
    """Raise `CorruptDatasetError` unless the file at `path` has the size and checksum of `shard`."""
    if not path.is_file():
        raise CorruptDatasetError(f"{shard.path} is missing")
    if path.stat().st_size != shard.bytes or compute_file_sha256(path) != shard.sha256:
        raise CorruptDatasetError(f"{shard.path} does not match its checksum in the manifest")


def read_shard(
    path: Path, shard: Shard, format_version: int, columns: Sequence[str] | None = None
) -> Iterator[pa.Table]:
    """Read a shard one row group at a time.

    Args:
        path: The Parquet file.
        shard: The manifest entry of the file.
        format_version: The format version of the dataset.
        columns: The columns to read, from `ROW_SCHEMA`. None reads all of them, and also validates `split`.

    Yields:
        One table for each row group.

    Raises:
        CorruptDatasetError: The file is unreadable, or has the wrong schema, row count or `split` values.
    """
    try:
        with pq.ParquetFile(path) as parquet:
            if not parquet.schema_arrow.equals(_SHARD_SCHEMAS[format_version]):
                raise CorruptDatasetError(f"{shard.path} does not have the schema of a corpusgen row")
            row_counts = [parquet.metadata.row_group(index).num_rows for index in range(parquet.num_row_groups)]
            if sum(row_counts) != shard.rows:
                raise CorruptDatasetError(
                    f"{shard.path} has {sum(row_counts):,} rows, but the manifest lists {shard.rows:,}"
                )
            for group_index, row_count in enumerate(row_counts):
                table = parquet.read_row_group(group_index, columns, use_threads=False)
                # Parquet does not guarantee valid UTF-8, and the kernels rely on it.
                table.validate(full=True)
                if len(table) != row_count:
                    raise CorruptDatasetError(f"{shard.path} does not have the row count that its footer lists")
                if "split" in table.column_names:
                    if not pc.all(pc.equal(table["split"], shard.split), skip_nulls=False).as_py():
                        raise CorruptDatasetError(f'{shard.path} has a row whose split is not "{shard.split}"')
                    table = table.drop_columns("split")
                yield table
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise CorruptDatasetError(f"{shard.path} is not readable Parquet: {error}") from None


def _iter_row_groups(tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
    buffered_tables: list[pa.Table] = []
    byte_count = 0
    for table in filter(len, tables):
        buffered_tables.append(table)
        if (byte_count := byte_count + table.nbytes) >= ROW_GROUP_BYTES:
            yield pa.concat_tables(buffered_tables)
            buffered_tables, byte_count = [], 0
    if buffered_tables:
        yield pa.concat_tables(buffered_tables)
