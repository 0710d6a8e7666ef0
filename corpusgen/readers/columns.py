"""Selection of the columns that hold a source's text, document id, noisy text and spans."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import pyarrow as pa
import pyarrow.compute as pc

from corpusgen.arrays.arrow_input import coerce_string_column, split_into_chunks
from corpusgen.errors import UserError
from corpusgen.readers import lines
from corpusgen.readers.lines import MAX_RECORD_CHARACTERS, Malformed
from corpusgen.readers.records import Record, Records, Shape, normalize_document_ids
from corpusgen.readers.source import Source

_DEFAULT_NAMES = {
    "text": ("text", "clean", "sentence", "content", "body", "paragraph", "propoziție", "propozitie", "conținut"),
    "document": ("doc_id", "document_id", "docid", "doc", "article_id"),
    "noisy": ("noisy",),
    "spans": (),
}
_OPTION_NAMES = {role: f"`{role}_column`" for role in _DEFAULT_NAMES} | {"text": "--text-column or `text_column`"}


@dataclass(frozen=True)
class ColumnSelection:
    """The column name for each role that a table fills. `text` is first, then `document`."""

    names: dict[str, str]

    @classmethod
    def from_names(
        cls, location: object, source: Source, names: Sequence[str], string_names: Sequence[str] = ()
    ) -> Self:
        """Select the columns of a table.

        Args:
            location: The file or dataset, for error messages.
            source: The source, which may name the columns.
            names: The names of all columns.
            string_names: The columns that are known to hold strings or lists of strings.

        Raises:
            UserError: A requested column is missing or duplicated, or the text column is ambiguous.
        """
        selected = {role: name for role in _DEFAULT_NAMES if (name := find_column(role, source, names)) is not None}
        unassigned = set(string_names) - {*selected.values()}
        if "text" not in selected and not source.text_column and len(unassigned) == 1:
            selected["text"] = unassigned.pop()
        listing = ", ".join(f'"{name[:40]}"' for name in names[:30]) or "none"
        for role in _DEFAULT_NAMES:
            if role not in selected and (requested := getattr(source, f"{role}_column")):
                raise UserError(
                    f'{location}: no column "{requested}" for {_OPTION_NAMES[role]}; the columns are {listing}'
                )
        if "text" not in selected:
            raise UserError(
                f"{location}: cannot determine the text column; name it with --text-column or the source's "
                f"`text_column`; the columns are {listing}"
            )
        for name in selected.values():
            if names.count(name) > 1:
                raise UserError(f'{location}: two columns are called "{name}"; rename one')
        text_name = selected.pop("text")
        return cls({"text": text_name} | {role: name for role, name in selected.items() if name != text_name})

    @property
    def shape(self) -> Shape:
        """The shape of the records. Pairs of clean and noisy text cannot be segmented."""
        return "sentences" if "noisy" in self.names else "records"

    def extract_record(self, row: object) -> Record:
        """Return the selected values of one row, by role."""
        if not isinstance(row, dict):
            return row if isinstance(row, Malformed) else Malformed("the record is not an object")
        for role in ("text", "noisy"):
            if role in self.names and self.names[role] not in row:
                return Malformed(f'the record has no "{self.names[role]}"')
        return {role: row.get(name) for role, name in self.names.items()}

    def extract_valid_records(self, table: pa.Table) -> list[Records] | None:
        """Return the rows of `table` if whole-column checks prove them valid, or None if each needs validation."""
        try:
            columns = {role: table[name] for role, name in self.names.items()}
            if "document" in columns and pa.types.is_integer(columns["document"].type):
                columns["document"] = columns["document"].cast(pa.string())
            strings = {role: coerce_string_column(column) for role, column in columns.items()}
            for column in strings.values():
                column.validate(full=True)
        except UserError, pa.ArrowInvalid:
            return None
        for role in strings.keys() - {"document"}:
            max_length = pc.max(pc.binary_length(strings[role])).as_py() or 0
            if strings[role].null_count or max_length > MAX_RECORD_CHARACTERS:
                return None
        selected = normalize_document_ids(pa.table(strings))
        row_ranges = split_into_chunks(strings["text"], lines.BLOCK_CHARACTERS)
        return [Records(selected[row_range], self.shape) for row_range in row_ranges]


def find_column(role: str, source: Source, names: Sequence[str]) -> str | None:
    """Return the column that `source` names for `role`, or else one with a default name, ignoring case and spaces."""
    requested = getattr(source, f"{role}_column")
    if requested in names:
        return str(requested)
    by_key = {_normalize_name(name): name for name in reversed(names)}
    keys = map(_normalize_name, [requested] if requested else _DEFAULT_NAMES[role])
    return next((by_key[key] for key in keys if key in by_key), None)


def count_source_columns(source: Source, names: list[str]) -> int:
    """Return the number of roles that `names` fills, or 0 if there is no text column."""
    if find_column("text", source, names) is None:
        return 0
    return sum(find_column(role, source, names) is not None for role in _DEFAULT_NAMES)


def is_default_text_name(name: str) -> bool:
    """Return whether `name` is one of the default names of the text column."""
    return _normalize_name(name) in _DEFAULT_NAMES["text"]


def _normalize_name(name: str) -> str:
    return "".join(filter(str.isalnum, name.casefold()))
