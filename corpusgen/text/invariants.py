"""Validation of finished rows. It shares no logic with the code that produces them and checks every offset."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from corpusgen.arrays.kernels import Bytes, Codes, Positions, inner_kernel
from corpusgen.arrays.offsets import compute_offsets
from corpusgen.arrays.texts import Texts
from corpusgen.arrays.unicode import LOWER, PROPERTIES, UPPERCASE, Properties
from corpusgen.romanian.letters import BASE, CEDILLA_LETTERS

RULES = {
    "null": "a value is missing",
    "nfc": "input, target or clean is not in NFC",
    "length": "input and target differ in length",
    "marks": "input and target differ in more than the mark on an a, i, s or t",
    "edits": "the edits are not the sorted runs where target differs from clean",
    "spans": "the protected spans are not sorted, disjoint and inside the input",
    "frozen": "a frozen span is not the same in input, target and clean",
    "marks_only": "a base letter has changed in a span whose marks alone may",
    "cedilla": "clean has a cedilla outside the frozen spans",
}
_LENGTH, _MARKS, _EDITS, _SPANS, _FROZEN, _MARKS_ONLY, _CEDILLA = range(2, len(RULES))
_VALID = -1

_CHUNK_ROWS = 2048
_A_CIRCUMFLEX, _I_CIRCUMFLEX, _U = map(ord, "âîu")
_CEDILLAS = tuple(map(ord, CEDILLA_LETTERS))

type Fields = NDArray[np.int64]
"""The numeric fields of a list column, with shape (structs, fields)."""


@dataclass(frozen=True, slots=True)
class RowViolation:
    """A row index and the rule that the row violates."""

    row: int
    rule: str
    """A key of `RULES`."""

    @property
    def message(self) -> str:
        return RULES[self.rule]


def find_row_violations(table: pa.Table) -> list[RowViolation]:
    """Check every row against `RULES`.

    Args:
        table: A valid Arrow table with `ROW_SCHEMA`.

    Returns:
        The first violated rule of each invalid row, in row order.
    """
    return [
        RowViolation(first + row, rule)
        for first in range(0, len(table), _CHUNK_ROWS)
        for row, rule in sorted(_find_chunk_violations(table.slice(first, _CHUNK_ROWS)))
    ]


def _find_chunk_violations(table: pa.Table) -> Iterator[tuple[int, str]]:
    if any(map(_has_null, table.columns)):
        if len(table) == 1:
            yield 0, "null"
            return
        half = len(table) // 2
        yield from _find_chunk_violations(table.slice(0, half))
        yield from ((half + row, rule) for row, rule in _find_chunk_violations(table.slice(half)))
        return
    input_text, target, clean = (Texts.from_arrow(table[name]) for name in ("input", "target", "clean"))
    violations = np.empty(len(table), dtype=np.int64)
    _check_rows(
        violations,
        *(input_text.codes, input_text.offsets),
        *(target.codes, target.offsets),
        *(clean.codes, clean.offsets),
        *_extract_fields(table["edits"], "start", "end", "clean_start", "clean_end"),
        *_extract_fields(table["protected"], "start", "end", "frozen"),
        BASE,
        LOWER,
        PROPERTIES,
    )
    rules = list(RULES)
    for text in (input_text, target, clean):
        if (normalized := text.normalize_nfc()) is not text:
            violations[np.array(normalized.to_list(), dtype=object) != text.to_list()] = rules.index("nfc")
    for row in np.flatnonzero(violations != _VALID).tolist():
        yield row, rules[violations[row]]


def _has_null(column: pa.ChunkedArray) -> bool:
    nested = [structs := pc.list_flatten(column), *structs.flatten()] if pa.types.is_list(column.type) else []
    return any(values.null_count for values in (column, *nested))


def _extract_fields(column: pa.ChunkedArray, *names: str) -> tuple[Fields, Positions]:
    structs = pc.list_flatten(column)
    fields = np.empty((len(structs), len(names)), dtype=np.int64)
    for index, name in enumerate(names):
        fields[:, index] = pc.struct_field(structs, name).to_numpy()
    return fields, compute_offsets(pc.list_value_length(column).to_numpy())


@inner_kernel
def _check_rows(
    violations: Positions,
    inputs: Codes,
    input_offsets: Positions,
    targets: Codes,
    target_offsets: Positions,
    cleans: Codes,
    clean_offsets: Positions,
    edits: Fields,
    edit_offsets: Positions,
    spans: Fields,
    span_offsets: Positions,
    base: Bytes,
    lower: Codes,
    properties: Properties,
) -> None:
    for row in range(len(violations)):
        input_text = inputs[input_offsets[row] : input_offsets[row + 1]]
        target = targets[target_offsets[row] : target_offsets[row + 1]]
        clean = cleans[clean_offsets[row] : clean_offsets[row + 1]]
        edit_ranges = edits[edit_offsets[row] : edit_offsets[row + 1]]
        if len(input_text) != len(target):
            violations[row] = _LENGTH
        elif not _has_only_mark_differences(input_text, target, base, properties):
            violations[row] = _MARKS
        elif not _is_valid_edit_list(edit_ranges, target, clean):
            violations[row] = _EDITS
        else:
            protected = spans[span_offsets[row] : span_offsets[row + 1]]
            violations[row] = _find_span_violation(protected, edit_ranges, input_text, target, clean, base, lower)


@inner_kernel
def _has_only_mark_differences(input_text: Codes, target: Codes, base: Bytes, properties: Properties) -> bool:
    for position in range(len(input_text)):
        left, right = input_text[position], target[position]
        if left != right and (
            not base[left] or base[left] != base[right] or (properties[left] ^ properties[right]) & UPPERCASE
        ):
            return False
    return True


@inner_kernel
def _is_equal(left: Codes, right: Codes) -> bool:
    if len(left) != len(right):
        return False
    difference = 0
    for position in range(len(left)):
        difference |= left[position] ^ right[position]
    return difference == 0


@inner_kernel
def _is_valid_edit_list(edit_ranges: Fields, target: Codes, clean: Codes) -> bool:
    position = clean_position = 0
    for edit in range(len(edit_ranges)):
        start, end, clean_start, clean_end = (
            edit_ranges[edit, 0],
            edit_ranges[edit, 1],
            edit_ranges[edit, 2],
            edit_ranges[edit, 3],
        )
        if not (position <= start <= end <= len(target) and clean_position <= clean_start <= clean_end <= len(clean)):
            return False
        if not _is_equal(target[position:start], clean[clean_position:clean_start]):
            return False
        if _is_equal(target[start:end], clean[clean_start:clean_end]):
            return False
        position, clean_position = end, clean_end
    return _is_equal(target[position:], clean[clean_position:])


@inner_kernel
def _find_span_violation(
    spans: Fields, edit_ranges: Fields, input_text: Codes, target: Codes, clean: Codes, base: Bytes, lower: Codes
) -> int:
    """Return the first span rule that a row violates. Its edit ranges must already be validated."""
    cedillas = position = first_edit = 0
    for code in clean:
        cedillas += _is_cedilla(code)
    for span in range(len(spans)):
        start, end, frozen = spans[span, 0], spans[span, 1], spans[span, 2]
        if not position <= start < end <= len(input_text):
            return _SPANS
        position = end
        if frozen:
            if not _is_equal(input_text[start:end], target[start:end]):
                return _FROZEN
            for code in target[start:end]:
                cedillas -= _is_cedilla(code)
        while first_edit < len(edit_ranges) and edit_ranges[first_edit, 1] <= start:
            first_edit += 1
        for edit in range(first_edit, len(edit_ranges)):
            if edit_ranges[edit, 0] >= end:
                break
            if frozen:
                return _FROZEN
            # If an edit range extends beyond the span, the position of the overlap in `clean` is unknown.
            overlap = target[max(start, edit_ranges[edit, 0]) : min(end, edit_ranges[edit, 1])]
            original = clean[edit_ranges[edit, 2] : edit_ranges[edit, 3]]
            is_contained = len(overlap) == edit_ranges[edit, 1] - edit_ranges[edit, 0]
            if (is_contained and len(overlap) != len(original)) or not _has_matching_letters(
                overlap, original, base, lower
            ):
                return _MARKS_ONLY
    return _CEDILLA if cedillas else _VALID


@inner_kernel
def _is_cedilla(code: int) -> bool:
    return (code == _CEDILLAS[0]) | (code == _CEDILLAS[1]) | (code == _CEDILLAS[2]) | (code == _CEDILLAS[3])


@inner_kernel
def _has_matching_letters(needle: Codes, haystack: Codes, base: Bytes, lower: Codes) -> bool:
    """Return whether `needle` occurs in `haystack`, ignoring marks, case, and pre-1993 î for â and u."""
    for shift in range(len(haystack) - len(needle) + 1):
        is_match = True
        for position in range(len(needle)):
            left, right = lower[needle[position]], lower[haystack[shift + position]]
            is_respelled = (left == _I_CIRCUMFLEX and right in (_A_CIRCUMFLEX, _U)) or (
                right == _I_CIRCUMFLEX and left in (_A_CIRCUMFLEX, _U)
            )
            is_match &= left == right or is_respelled or (base[left] != 0 and base[left] == base[right])
        if is_match:
            return True
    return False
