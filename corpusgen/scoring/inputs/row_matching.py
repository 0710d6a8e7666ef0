"""Reading one text column from a file, and matching its rows to gold rows by id or by index."""

import json
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import batched
from math import isnan
from pathlib import Path

import pyarrow as pa

from corpusgen.errors import UserError
from corpusgen.readers.delimited_parser import open_delimited_table
from corpusgen.readers.files import STANDARD_INPUT, InputFile
from corpusgen.readers.json_parser import is_json_lines, parse_json_document, parse_json_lines
from corpusgen.readers.lines import Malformed, read_lines
from corpusgen.scoring.inputs.column_finder import KEY_COLUMNS, ColumnFinder
from corpusgen.scoring.metrics.arrow_buffers import encode_strings

__all__ = ["STANDARD_INPUT", "TextFile", "read_text_file"]

type _Column = pa.Array | pa.ChunkedArray
type _Row = tuple[int, str | None, str | None, str | None]
"""A line number, text, id and document id."""

_BATCH_ROWS = 1 << 14


@dataclass(frozen=True, eq=False)
class TextFile:
    """The text column of a file, with its ids if it has any."""

    path: Path
    texts: _Column
    ids: _Column | None = None
    doc_ids: _Column | None = None
    line_numbers: Sequence[int] | None = None
    """The line on which each row starts, in a line-based format."""
    metadata: Mapping[bytes, bytes] | None = None
    columns: Collection[str] = ()
    """The names of all columns, in lower case."""

    def format_location(self, row_index: int) -> str:
        """Return the path and the line or row number of a row, for an error message."""
        if self.line_numbers is None:
            return f"{self.path}, row {row_index + 1}"
        return f"{self.path}:{self.line_numbers[row_index]}"

    def match_rows(self, ids: _Column | None, row_count: int, gold_name: str) -> _Column:
        """Return the text for each gold row: by id if both sides have ids, and otherwise by index.

        Args:
            ids: The unique ids of the gold rows, or None.
            row_count: The number of gold rows.
            gold_name: The name of the gold data, for error messages.

        Returns:
            One text per gold row, null where the file lacks its id.

        Raises:
            UserError: The row counts differ, or the file has a duplicate or unknown id.
        """
        if ids is None or self.ids is None:
            if len(self.texts) != row_count:
                raise UserError(self._describe_count_mismatch(row_count, gold_name))
            return self.texts
        if _to_chunked(self.ids).equals(_to_chunked(ids)):
            return self.texts
        import pyarrow.compute as pc

        indices = pc.index_in(ids, value_set=self.ids)
        if len(indices) - indices.null_count == len(self.ids):
            return self.texts.take(indices)
        self.check_unique_ids()
        is_unknown = pc.invert(pc.is_in(self.ids, value_set=ids))
        row_index = pc.index(is_unknown, True).as_py()
        raise UserError(
            f'{self.format_location(row_index)}: the id "{self.ids[row_index].as_py()[:80]}" is not in {gold_name} '
            f"({pc.sum(is_unknown).as_py():,} of {len(self.ids):,} are not); check the split and the dataset, and that "
            "no program converted the ids to numbers"
        )

    def check_unique_ids(self) -> None:
        """Raise `UserError` if two rows have the same id."""
        first_indices: dict[str, int] = {}
        for row_index, row_id in enumerate(self.ids.to_pylist() if self.ids is not None else ()):
            if (first_index := first_indices.setdefault(row_id, row_index)) != row_index:
                raise UserError(
                    f'{self.format_location(row_index)}: the id "{row_id[:80]}" is already at '
                    f"{self.format_location(first_index)}; keep one row for each id"
                )

    def _describe_count_mismatch(self, row_count: int, gold_name: str) -> str:
        surplus = self.texts[row_count:].to_pylist()
        if surplus and not any(text and text.strip() for text in surplus):
            hint = "remove the blank lines at its end"
        else:
            hint = "without ids, rows are matched by position, so give one for each and terminate even an empty line"
        return f"{self.path} has {len(self.texts):,} rows and {gold_name} has {row_count:,}; {hint}"


def read_text_file(path: Path, column_names: Sequence[str]) -> TextFile:
    """Read the text column of a file. Whitespace, empty lines and nulls are preserved.

    Args:
        path: A JSON, JSON Lines, CSV, TSV or Parquet file. Any other extension, or `STANDARD_INPUT`, means one row per
            line. The file may be compressed.
        column_names: The accepted names of the column, as `ColumnFinder` takes them.

    Returns:
        The texts and ids.

    Raises:
        UserError: The file is unreadable, malformed or empty, or only some rows have an id.
    """
    file, finder = InputFile(str(path)), ColumnFinder(column_names)
    match file.format:
        case "parquet":
            result = _read_parquet(file, finder)
        case "csv" | "tsv":
            result = _build_text_file(file, _read_delimited_rows(file, finder), finder)
        case "json" | "jsonl" if is_json_lines(file):
            result = _build_text_file(file, _read_json_lines_rows(file, finder), finder)
        case "json":
            result = _build_text_file(file, _read_json_list_rows(file, finder), finder, has_lines=False)
        case _:
            result = _build_text_file(file, _read_line_rows(file), finder)
    if not len(result.texts):
        raise UserError(f"{path} has no rows")
    for name, keys in zip(KEY_COLUMNS, (result.ids, result.doc_ids), strict=True):
        if keys is not None and keys.null_count:
            location = result.format_location(keys.to_pylist().index(None))
            raise UserError(f"{location}: no {name}; give one in every row or none")
    return result


def _to_chunked(column: _Column) -> pa.ChunkedArray:
    return column if isinstance(column, pa.ChunkedArray) else pa.chunked_array([column])


def _read_parquet(file: InputFile, finder: ColumnFinder) -> TextFile:
    from corpusgen.arrays.arrow_input import coerce_string_column
    from corpusgen.readers.parquet_parser import open_parquet

    with open_parquet(file) as parquet:
        schema = parquet.schema_arrow
        text_name, *key_names = finder.find_columns(schema.names, str(file))
        table = parquet.read([name for name in (text_name, *key_names) if name], use_threads=False)
        table.validate(full=True)
        ids, doc_ids = (table[name].cast(pa.large_string()) if name else None for name in key_names)
    texts = table[text_name]
    try:
        texts = texts if texts.type in (pa.string(), pa.large_string()) else coerce_string_column(texts)
    except UserError as error:
        raise UserError(f'{file}: column "{text_name}": {error}') from None
    return TextFile(
        Path(file.path), texts.cast(pa.large_string()), ids, doc_ids, None, schema.metadata, finder.visited_names
    )


def _build_text_file(file: InputFile, rows: Iterator[_Row], finder: ColumnFinder, has_lines: bool = True) -> TextFile:
    line_numbers: list[int] = []
    chunks: list[list[pa.Array]] = [[], [], []]
    for batch in batched(rows, _BATCH_ROWS, strict=False):
        numbers, *columns = zip(*batch, strict=True)
        line_numbers += numbers
        try:
            for column_chunks, values in zip(chunks, columns, strict=True):
                column_chunks.append(encode_strings(values))
        except UnicodeEncodeError:
            raise UserError(f"{file}: cannot be read; a string contains half of a surrogate pair") from None
    texts, *keys = (pa.chunked_array(column_chunks, pa.large_string()) for column_chunks in chunks)
    ids, doc_ids = (None if key.null_count == len(key) else key for key in keys)
    return TextFile(
        Path(file.path), texts, ids, doc_ids, line_numbers if has_lines else None, None, finder.visited_names
    )


def _read_line_rows(file: InputFile) -> Iterator[_Row]:
    with file.open_text() as stream:
        for line_number, line in read_lines(stream):
            if isinstance(line, Malformed):
                raise UserError(f"{file}:{line_number}: {line.problem}")
            yield line_number, line, None, None


def _read_json_lines_rows(file: InputFile, finder: ColumnFinder) -> Iterator[_Row]:
    for block in parse_json_lines(file):
        for line_number, value in block:
            if isinstance(value, Malformed):
                raise UserError(f"{file}:{line_number}: {value.problem}; give one row on each line")
            yield _convert_json_row(value, finder, line_number, f"{file}:{line_number}")


def _read_json_list_rows(file: InputFile, finder: ColumnFinder) -> Iterator[_Row]:
    content = parse_json_document(file)
    if isinstance(content, list):
        yield from (_convert_json_row(row, finder, n, f"{file}, row {n}") for n, row in enumerate(content, 1))
    elif isinstance(content, dict) and not finder.count_columns(list(content)):
        raise UserError(f"{file}: the JSON is one object; give one row on each line, or a list of rows")
    else:
        yield _convert_json_row(content, finder, 1, f"{file}, row 1")


def _convert_json_row(value: object, finder: ColumnFinder, line_number: int, location: str) -> _Row:
    row_id = doc_id = None
    if isinstance(value, dict):
        value, row_id, doc_id = map(value.get, finder.find_columns(value, location))
    if isinstance(value, float) and isnan(value):  # pandas writes NaN for a missing text
        value = None
    if not isinstance(value, str | None):
        raise UserError(f"{location}: expected a string or null, not {json.dumps(value, ensure_ascii=False)[:40]}")
    return line_number, value, _normalize_key(row_id), _normalize_key(doc_id)


def _normalize_key(value: object) -> str | None:
    return None if value is None else str(value).strip() or None


def _read_delimited_rows(file: InputFile, finder: ColumnFinder) -> Iterator[_Row]:
    with open_delimited_table(file, finder.count_columns, skip_initial_space=False) as table:
        if table is None:
            return
        names = finder.find_columns(table.header, f"{file}:{table.header_line_number}")
        text_index, *key_indices = (table.header.index(name) if name else None for name in names)
        assert text_index is not None
        for line_number, fields in table.rows:
            if isinstance(fields, Malformed):
                raise UserError(
                    f"{file}:{line_number}: {fields.problem}; put a text that contains the delimiter or a quotation "
                    "mark in quotes, and double its own quotation marks"
                )
            # In a one-column table, a spreadsheet writes an empty text as a blank line.
            is_empty_text = len(table.header) == 1 or (len(fields) >= len(table.header) and key_indices[0] is None)
            if is_empty_text or any(map(str.strip, fields)):
                row_id, doc_id = (None if index is None else _normalize_key(fields[index]) for index in key_indices)
                yield line_number, fields[text_index] if fields else "", row_id, doc_id
