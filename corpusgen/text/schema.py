"""The row schema, as Arrow types and as Python objects."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

EDIT_TYPE = pa.struct(
    [
        ("start", pa.int32()),
        ("end", pa.int32()),
        ("clean_start", pa.int32()),
        ("clean_end", pa.int32()),
        ("step", pa.string()),
    ]
)
SPAN_TYPE = pa.struct([("start", pa.int32()), ("end", pa.int32()), ("kind", pa.string()), ("frozen", pa.bool_())])

ROW_SCHEMA = pa.schema(
    [
        ("id", pa.string()),
        ("doc_id", pa.string()),
        ("source", pa.string()),
        ("input", pa.string()),
        ("target", pa.string()),
        ("clean", pa.string()),
        ("edits", pa.list_(EDIT_TYPE)),
        ("protected", pa.list_(SPAN_TYPE)),
    ]
)


class _RowStruct(dict[str, Any]):
    """A struct value that equals the dict from Arrow or `datasets` and also supports attribute access."""

    __slots__ = ()

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(name) from None


class Edit(_RowStruct):
    """A range where `target[start:end]` replaces `clean[clean_start:clean_end]`, last changed by `step`."""


class Span(_RowStruct):
    """A protected range `input[start:end]` of some `kind`. Unless it is `frozen`, its marks may change."""


@dataclass(frozen=True, slots=True, eq=False)
class Row(Mapping[str, Any]):
    """One row of `ROW_SCHEMA`, readable by attribute or by key. Offsets count code points, and ends are exclusive."""

    id: str
    doc_id: str
    source: str
    input: str
    target: str
    clean: str
    edits: list[Edit]
    protected: list[Span]

    def __getitem__(self, name: str) -> Any:
        if name not in self.__dataclass_fields__:
            raise KeyError(name)
        return getattr(self, name)

    def __iter__(self) -> Iterator[str]:
        return iter(self.__dataclass_fields__)

    def __len__(self) -> int:
        return len(self.__dataclass_fields__)
