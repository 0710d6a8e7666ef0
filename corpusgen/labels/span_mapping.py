"""Mapping of character spans between a row's `clean` text and its `input`, through its `edits`."""

from bisect import bisect_left
from collections.abc import Iterable, Mapping, Sequence
from itertools import takewhile
from numbers import Integral
from typing import Any, NamedTuple

from corpusgen.errors import UserError

type Annotation = Mapping[str, Any] | Sequence[Any]
"""A mapping with the keys `start` and `end`, or a sequence whose first two items are the start and the end."""


class _AlignedRun(NamedTuple):
    source_start: int
    source_end: int
    destination_start: int
    destination_end: int


def map_spans_to_input(row: Mapping[str, Any], spans: Iterable[Annotation]) -> list[Any]:
    """Map spans of a row's `clean` text to its noisy `input`, whose offsets are also those of `target`.

    A span that no edit touches covers the same letters. Letters that were inserted next to its first or last letter
    become part of it. A span that was deleted entirely becomes empty, so the result keeps the order of `spans`.

    Args:
        row: A row from a `Pipeline` or a dataset, with `clean`, `input` and `edits`.
        spans: Mappings with the keys `start` and `end`, or sequences such as `(start, end, label)`. Offsets count
            code points of `clean`, and ends are exclusive.

    Returns:
        The spans with new offsets and their other fields unchanged: a dictionary for a mapping, otherwise a tuple.

    Raises:
        UserError: A span is malformed or is outside `clean`.
    """
    runs = [_AlignedRun(edit["clean_start"], edit["clean_end"], edit["start"], edit["end"]) for edit in row["edits"]]
    return _map_spans(spans, runs, row["clean"], row["input"])


def map_spans_to_clean(row: Mapping[str, Any], spans: Iterable[Annotation]) -> list[Any]:
    """Map spans of a row's noisy `input` to its `clean` text. This is the reverse of `map_spans_to_input`.

    Args:
        row: A row from a `Pipeline` or a dataset, with `clean`, `input` and `edits`.
        spans: Mappings with the keys `start` and `end`, or sequences such as `(start, end, label)`. Offsets count
            code points of `input`, and ends are exclusive.

    Returns:
        The spans with new offsets and their other fields unchanged: a dictionary for a mapping, otherwise a tuple.

    Raises:
        UserError: A span is malformed or is outside `input`.
    """
    runs = [_AlignedRun(edit["start"], edit["end"], edit["clean_start"], edit["clean_end"]) for edit in row["edits"]]
    return _map_spans(spans, runs, row["input"], row["clean"])


def _map_spans(spans: Iterable[Annotation], runs: list[_AlignedRun], source: str, destination: str) -> list[Any]:
    results: list[Any] = []
    for span in spans:
        start, end = _parse_span(span, len(source))
        new_start = _map_boundary(start, runs, source, destination, is_end=False)
        new_end = new_start if start == end else _map_boundary(end, runs, source, destination, is_end=True)
        if isinstance(span, Mapping):
            results.append({**span, "start": new_start, "end": new_end})
        else:
            results.append((new_start, new_end, *span[2:]))
    return results


def _parse_span(span: Any, text_length: int) -> tuple[int, int]:
    try:
        start, end = (span["start"], span["end"]) if isinstance(span, Mapping) else span[:2]
    except KeyError, TypeError, ValueError:
        start = end = None
    if not (isinstance(start, Integral) and isinstance(end, Integral)):
        raise UserError(f"each span must be (start, end, ...) or have the keys start and end, got {span!r}")
    if not 0 <= int(start) <= int(end) <= text_length:
        raise UserError(f"the span ({start}, {end}) is outside the text's {text_length} characters")
    return int(start), int(end)


def _map_boundary(position: int, runs: list[_AlignedRun], source: str, destination: str, *, is_end: bool) -> int:
    """Return the offset in `destination` of a span's start or end `position` in `source`."""
    index = bisect_left(runs, position, key=lambda run: run.source_end)
    if index == len(runs) or position < runs[index].source_start:
        return position + (runs[index - 1].destination_end - runs[index - 1].source_end if index else 0)
    source_start, source_end, start, end = runs[index]
    if source_start == source_end:
        # Inserted text joins the span only as far as it extends the span's first or last word.
        if not (source[position - 1] if is_end else source[position : position + 1]).isalnum():
            return start if is_end else end
        inserted = destination[start:end] if is_end else destination[start:end][::-1]
        letter_count = len(list(takewhile(str.isalnum, inserted)))
        return start + letter_count if is_end else end - letter_count
    if position in (source_start, source_end):
        return start if position == source_start else end
    if source_end - source_start == end - start:
        return start + position - source_start
    return end if is_end else start
