"""The records that every reader yields, and their validation."""

import hashlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from math import isnan
from typing import Literal

import pyarrow as pa
import pyarrow.compute as pc

from corpusgen.errors import UserError
from corpusgen.readers import lines
from corpusgen.readers.lines import MAX_RECORD_CHARACTERS, TOO_LONG, Malformed
from corpusgen.readers.source import Source

type Shape = Literal["prose", "records", "sentences"]
"""Consecutive parts of a file's running text; independent records; or rows that must not be segmented."""

type Record = dict[str, object] | Malformed
"""Values by role: `text`, `document`, `noisy` and `spans`."""

_ROLE_TYPES = {
    "text": pa.large_string(),
    "document": pa.large_string(),
    "noisy": pa.large_string(),
    "spans": pa.list_(pa.struct([("start", pa.int64()), ("end", pa.int64())])),
}


@dataclass(frozen=True)
class Records:
    """A block of validated records."""

    table: pa.Table
    """`text`, never null; `document`, null where there is no id; `noisy` and `spans` if the source has them."""
    shape: Shape
    malformed: tuple[str, ...] = ()
    """The line or row number and the error message of each skipped record."""


@dataclass(frozen=True)
class DeferredRecords:
    """Input that is read and not yet parsed. It is picklable, so a worker without access to the file can parse it."""

    parse: Callable[[], Iterator[Records]]
    """Yields the records, and raises `UserError` for a malformed one."""
    size: int
    """The approximate number of characters."""
    shape: Shape
    column_names: tuple[str, ...] = ("text", "document")
    """The columns of every table that has rows."""


def collect_records(
    source: Source, location_prefix: str, numbered_records: Iterable[tuple[int, Record]], shape: Shape
) -> Iterator[Records]:
    """Validate records and group them into tables of about `BLOCK_CHARACTERS` characters.

    Args:
        source: The source, whose `malformed` key decides what an invalid record does.
        location_prefix: The text before a record's number in an error message.
        numbered_records: Each record with its line or row number.
        shape: The shape of the records.

    Raises:
        UserError: A record is malformed, and `source.malformed` is `error`.
    """
    rows: list[dict[str, object]] = []
    problems: list[str] = []
    size = 0

    def build_records() -> Records:
        roles = rows[0] if rows else ["text"]
        schema = pa.schema({role: data_type for role, data_type in _ROLE_TYPES.items() if role in roles})
        return Records(normalize_document_ids(pa.Table.from_pylist(rows, schema)), shape, tuple(problems))

    for record_number, record in numbered_records:
        if isinstance(record := _validate_record(record), Malformed):
            if source.malformed == "error":
                raise UserError(
                    f"{location_prefix}{record_number}: {record.problem}; fix the record, or give the source "
                    "`malformed: skip` in a recipe"
                )
            problems.append(f"{record_number}: {record.problem}")
            size += len(record.problem)
        else:
            rows.append(record)
            size += len(str(record["text"])) + 1
        if size >= lines.BLOCK_CHARACTERS:
            yield build_records()
            rows, size, problems = [], 0, []
    if rows or problems:
        yield build_records()


def derive_document_id(content: object) -> str:
    """Return an id for a document that has none. It depends on `content` only, so renaming a file changes no split."""
    return hashlib.sha256(repr(content).encode()).hexdigest()[:12]


def normalize_document_ids(table: pa.Table) -> pa.Table:
    """Return `table` with `document` as its second column: trimmed, and null where the id is absent or blank."""
    if "document" not in table.column_names:
        return table.add_column(1, "document", pa.nulls(len(table), pa.large_string()))
    ids = pc.utf8_trim_whitespace(table["document"])
    return table.set_column(1, "document", pc.if_else(pc.equal(ids, ""), None, ids))


def _validate_record(record: Record) -> Record:
    if isinstance(record, Malformed):
        return record
    # pandas writes NaN for a missing value, and 7.0 for the id 7 if another id is missing.
    for role, value in record.items():
        if value is None or (isinstance(value, float) and isnan(value)):
            record[role] = "" if role in ("text", "noisy") else None
    if type(record.get("document")) in (int, float):
        record["document"] = str(record["document"]).removesuffix(".0")
    for role, value in record.items():
        if role == "spans" or (role == "document" and value is None):
            continue
        if not isinstance(value, str):
            return Malformed(f"the {role} column holds {type(value).__name__.removesuffix('Type')}, not a string")
        if len(value) > MAX_RECORD_CHARACTERS:
            return TOO_LONG
        try:
            value.encode()
        except UnicodeEncodeError:
            return Malformed(f"the {role} column holds half of a surrogate pair")
    if "spans" in record:
        spans = record["spans"] = record["spans"] or []
        if not isinstance(spans, list) or not all(_is_span(span, len(str(record["text"]))) for span in spans):
            return Malformed("the spans must be a list of {start, end} within the text")
    return record


def _is_span(span: object, text_length: int) -> bool:
    if not isinstance(span, dict) or not type(span.get("start")) is type(span.get("end")) is int:
        return False
    return bool(0 <= span["start"] <= span["end"] <= text_length)
