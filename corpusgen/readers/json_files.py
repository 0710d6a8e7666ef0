"""The source reader for JSON and JSON Lines."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from operator import itemgetter
from typing import Any

import pyarrow as pa

from corpusgen.readers.columns import ColumnSelection, find_column, is_default_text_name
from corpusgen.readers.discovery import SourceFile
from corpusgen.readers.json_parser import is_json_lines, parse_json_block, parse_json_document
from corpusgen.readers.json_paths import FieldSummary, expand_lists, flatten_objects, summarize_fields
from corpusgen.readers.lines import Malformed, read_blocks
from corpusgen.readers.records import DeferredRecords, Record, Records, collect_records, derive_document_id
from corpusgen.readers.source import Source

type _NumberedValues = Sequence[tuple[int, object]]

_COLUMN_KEYS = ("text_column", "document_column", "noisy_column", "spans_column")


def read_json(file: SourceFile) -> Iterator[Records | DeferredRecords]:
    """Yield the records of JSON Lines, or of a JSON list of objects or strings, which may be an object's only list."""
    if not is_json_lines(file):
        source, values = _read_document_values(file)
        converter = _JsonConverter(source, f"{file}: record ", _select_columns(file, source, values))
        yield from converter.convert_values(values)
        return
    converter = _JsonConverter(file.source, f"{file}:", None)
    with file.open_text() as stream:
        for first_number, block in read_blocks(stream):
            if (selection := converter.selection) is None or isinstance(block, Malformed):
                values = parse_json_block(first_number, block)
                converter = replace(converter, selection=selection or _select_columns(file, file.source, values))
                yield from converter.convert_values(values)
            else:
                names = tuple(dict.fromkeys(("text", "document", *selection.names)))
                yield DeferredRecords(
                    partial(converter.convert_block, first_number, block), len(block), selection.shape, names
                )


def _read_document_values(file: SourceFile) -> tuple[Source, _NumberedValues]:
    """Return the records of a JSON document, and the source with its column paths relative to those records."""
    source, content = file.source, parse_json_document(file)
    if isinstance(content, dict) and find_column("text", source, list(content)) is None:
        list_keys = [key for key, value in content.items() if isinstance(value, list)]
        if len(list_keys) == 1:
            content = content[list_keys[0]]
            paths = {key: path for key in _COLUMN_KEYS if (path := getattr(source, key))}
            source = source.model_copy(update={key: it.removeprefix(f"{list_keys[0]}.") for key, it in paths.items()})
    return source, list(enumerate(content if isinstance(content, list) else [content], 1))


def _wrap_string(value: object) -> object:
    return {"text": value} if isinstance(value, str) else value


def _select_columns(file: SourceFile, source: Source, values: _NumberedValues) -> ColumnSelection | None:
    """Select columns among the fields of `values`. Return None if no value is an object or a string."""
    fields = summarize_fields(_wrap_string(value) for _, value in values)
    if not fields:
        return None
    names = list(fields)
    if source.spans_column and any(name.startswith(f"{source.spans_column}.") for name in names):
        names.append(source.spans_column)
    if not source.text_column and find_column("text", source, names) is None:
        source = source.model_copy(update={"text_column": _find_nested_text_path(fields)})
    return ColumnSelection.from_names(file, source, names, [name for name in fields if fields[name].holds_strings])


def _find_nested_text_path(fields: dict[str, FieldSummary]) -> str | None:
    """Return the only string field in the outermost lists of objects that has a default name, or SQuAD's `context`."""
    depths = {path: field.list_depth for path, field in fields.items() if field.holds_strings and field.list_depth}
    min_depth = min(depths.values(), default=0)
    names = {path: path.rpartition(".")[2] for path, depth in depths.items() if depth == min_depth}
    paths = [path for path, name in names.items() if name == "context" or is_default_text_name(name)]
    return paths[0] if len(paths) == 1 else None


@dataclass(frozen=True)
class _JsonConverter:
    """Converts parsed values to records."""

    source: Source
    location_prefix: str
    selection: ColumnSelection | None

    def convert_block(self, first_number: int, block: str) -> Iterator[Records]:
        return self.convert_values(parse_json_block(first_number, block))

    def convert_values(self, values: _NumberedValues) -> Iterator[Records]:
        selection = self.selection or ColumnSelection({"text": "text"})
        rows = [value if type(value) is dict else _wrap_string(value) for _, value in values]
        if (valid_records := self._extract_uniform_rows(rows, selection)) is not None:
            return iter(valid_records)
        records = self._extract_records(
            zip((record_number for record_number, _ in values), rows, strict=True), selection
        )
        return collect_records(self.source, self.location_prefix, records, selection.shape)

    def _find_unselected_columns(self, selection: ColumnSelection, *keys: str) -> list[str | None]:
        """Return the document column and the noisy column among the `keys` that `selection` does not have."""
        unselected = [key for key in keys if key not in selection.names.values()]
        return [find_column(role, self.source, unselected) for role in ("document", "noisy")]

    def _extract_uniform_rows(self, rows: Sequence[Any], selection: ColumnSelection) -> list[Records] | None:
        """Validate whole columns. Return None unless every row has every selected column, with values of one type."""
        if "spans" in selection.names or not rows:
            return None
        try:
            table = pa.table({name: [*map(itemgetter(name), rows)] for name in selection.names.values()})
        except KeyError, TypeError, OverflowError, UnicodeError, pa.ArrowException:
            return None
        if any(self._find_unselected_columns(selection, *set().union(*rows))):
            return None
        return selection.extract_valid_records(table)

    def _extract_records(
        self, rows: Iterable[tuple[int, object]], selection: ColumnSelection
    ) -> Iterator[tuple[int, Record]]:
        is_nested = any("." in name for name in selection.names.values())
        find_late_columns = lru_cache(256)(partial(self._find_unselected_columns, selection))

        def extract_record(fields: dict[str, object], default_id: str | None) -> Record:
            if isinstance(record := selection.extract_record(fields), Malformed):
                return record
            document_name, noisy_name = find_late_columns(*fields)
            if noisy_name and fields[noisy_name] and "noisy" not in record:
                return Malformed(f'the record has "{noisy_name}" and the first ones do not; pairs need a separate file')
            if record.get("document") is None:
                record["document"] = fields[document_name] if document_name else default_id
            return record

        for record_number, row in rows:
            if not isinstance(row, dict):
                yield record_number, selection.extract_record(row)
                continue
            fields = flatten_objects(row) if is_nested else row
            items = list(expand_lists(fields, selection.names["text"]))
            # The items of one record's lists form a document.
            default_id = derive_document_id(row) if len(items) > 1 else None
            yield from ((record_number, extract_record(item, default_id)) for item in items)
