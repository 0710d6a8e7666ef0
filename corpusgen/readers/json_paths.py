"""Dotted paths into nested JSON objects and lists, such as `paragraphs.context`."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

_MAX_DEPTH = 6


class FieldSummary(NamedTuple):
    """A summary of the values at one path."""

    holds_strings: bool
    list_depth: int
    """The number of lists of objects on the path."""


def summarize_fields(rows: Iterable[object]) -> dict[str, FieldSummary]:
    """Return the path of every value in `rows` that is not an object or a list of objects."""
    summaries: dict[str, FieldSummary] = {}
    container_paths = set()

    def visit_object(fields: dict[str, object], prefix: str, depth: int, list_depth: int) -> None:
        for key, value in fields.items():
            path = prefix + key
            is_list = isinstance(value, list)
            for item in value or [None] if isinstance(value, list) else [value]:
                if isinstance(item, dict):
                    container_paths.add(path)
                    if depth:
                        visit_object(item, f"{path}.", depth - 1, list_depth + is_list)
                elif path not in summaries or not summaries[path].holds_strings:
                    summaries[path] = FieldSummary(isinstance(item, str), list_depth)

    for row in rows:
        if isinstance(row, dict):
            visit_object(row, "", _MAX_DEPTH, 0)
    return {path: it for path, it in summaries.items() if it.holds_strings or path not in container_paths}


def flatten_objects(fields: dict[str, object], depth: int = _MAX_DEPTH) -> dict[str, object]:
    """Return `fields`, plus the fields of its nested objects under their dotted paths."""
    nested = {
        f"{key}.{inner_key}": inner_value
        for key, value in fields.items()
        if depth and isinstance(value, dict)
        for inner_key, inner_value in flatten_objects(value, depth - 1).items()
    }
    return nested | fields


def expand_lists(fields: dict[str, object], path: str) -> Iterator[dict[str, object]]:
    """Yield the flattened `fields` once for each item of the lists on `path`, with the item replacing its list."""
    prefixes = [path[:index] for index, character in enumerate(path) if character == "."] + [path]
    for prefix in prefixes:
        if isinstance(items := fields.get(prefix), list):
            for item in items:
                expanded = fields | flatten_objects({prefix: item})
                # A list directly inside a list is not expanded; it is reported as a malformed record.
                yield from [expanded] if isinstance(item, list) else expand_lists(expanded, path)
            return
    yield fields
