"""Validation and application of edits. This is the only module that changes a batch's input or target."""

import numpy as np

from corpusgen.arrays.kernels import Bytes, Codes, Mask, Positions, inner_kernel
from corpusgen.arrays.offsets import copy_range
from corpusgen.arrays.texts import Texts
from corpusgen.arrays.unicode import (
    JOINS_NEXT,
    JOINS_PREVIOUS,
    LOWER,
    PROPERTIES,
    UNSTABLE,
    UPPER,
    UPPERCASE,
    Properties,
)
from corpusgen.errors import UserError
from corpusgen.romanian.letters import BASE, UNMARKED
from corpusgen.text.batch import Batch, Origins
from corpusgen.text.edits import (
    DELETE,
    FIRST_STRIPPED,
    INSERT_AFTER,
    INSERT_BEFORE,
    RECASE,
    REPLACE,
    RESPELL,
    SECOND_STRIPPED,
    SPELL_OUT,
    SWAP,
    Edits,
)
from corpusgen.text.permissions import IMMUTABLE

MAX_STEPS = 255

_ALL_PERMITTED, _SOME_PERMITTED, _UNSORTED, _OUT_OF_RANGE, _CONFLICT, _INVALID_CHARACTER = range(6)
_VIOLATION_MESSAGES = {
    _OUT_OF_RANGE: "an edit outside its row",
    _CONFLICT: "two replacements, swaps or deletions of one character",
    _INVALID_CHARACTER: "a character that cannot stand alone in NFC, such as a combining mark",
}


class TransformError(UserError):
    """A transform proposed invalid edits."""


def filter_permitted_edits(batch: Batch, edits: Edits, step_name: str) -> Edits:
    """Drop the edits that protection forbids or that change nothing.

    Args:
        batch: The batch that the edits refer to.
        edits: The proposed edits.
        step_name: The name of the proposing step, for error messages.

    Returns:
        The remaining edits, sorted by position.

    Raises:
        TransformError: An edit is out of range, conflicts with another, or writes an invalid character.
    """
    if not len(edits.positions) == len(edits.operations) == len(edits.codes):
        raise TransformError(f"{step_name} proposed edits whose arrays differ in length")
    if not len(edits.positions):
        return edits
    text, allowed = batch.input, np.zeros(len(edits.positions), np.bool_)
    result = _check_edits(
        allowed,
        text.codes,
        text.offsets,
        batch.edit_permissions,
        edits.positions,
        edits.operations,
        edits.codes,
        BASE,
        LOWER,
        PROPERTIES,
    )
    if result == _ALL_PERMITTED:
        return edits
    if result == _SOME_PERMITTED:
        return edits.select(allowed)
    if result == _UNSORTED:
        return filter_permitted_edits(batch, edits.select(np.argsort(edits.positions, kind="stable")), step_name)
    raise TransformError(f"{step_name} proposed {_VIOLATION_MESSAGES[result]}")


def apply_edits(batch: Batch, edits: Edits, step_name: str) -> Batch:
    """Apply edits to a batch and update its targets.

    Args:
        batch: The batch, which is not modified.
        edits: The result of `filter_permitted_edits`.
        step_name: The name to record for these edits.

    Returns:
        The new batch.

    Raises:
        UserError: The batch already has `MAX_STEPS` steps.
    """
    steps = (*batch.steps, step_name)
    if len(steps) > MAX_STEPS:
        raise UserError(f"a pipeline can have at most {MAX_STEPS} steps")
    if not len(edits.positions):
        return batch.replace_fields(steps=steps)
    codes, target = batch.input.codes.copy(), batch.target.codes.copy()
    changed_by, edit_permissions, offsets = batch.changed_by.copy(), batch.edit_permissions, batch.input.offsets
    # Only the origins of inserted characters are overwritten, so the array is shared until a step inserts one.
    origin = batch.origin if offsets is batch.clean.offsets else batch.origin.copy()
    edit_arguments = edits.positions, edits.operations, edits.codes, len(steps)
    retargeted, resized, size = _apply_replacements(
        codes, target, origin, changed_by, *edit_arguments, BASE, UNMARKED, LOWER, UPPER, PROPERTIES
    )
    if resized:
        old_arrays = codes, target, origin, edit_permissions, offsets
        codes, target, origin = np.empty(size, np.uint32), np.empty(size, np.uint32), np.empty(size, np.int32)
        edit_permissions, offsets = np.empty(size, np.uint8), np.zeros(len(offsets), np.int64)
        _apply_insertions_and_deletions(
            codes, target, origin, edit_permissions, offsets, *old_arrays, *edit_arguments, UNMARKED
        )
    return batch.replace_fields(
        input=Texts(codes, offsets),
        target=Texts(target, offsets) if retargeted or resized else batch.target,
        edit_permissions=edit_permissions,
        origin=origin,
        changed_by=changed_by,
        steps=steps,
    )


@inner_kernel
def _check_edits(
    allowed: Mask,
    codes: Codes,
    offsets: Positions,
    edit_permissions: Bytes,
    positions: Positions,
    operations: Bytes,
    edit_codes: Codes,
    base: Bytes,
    lower: Codes,
    properties: Properties,
) -> int:
    """Set `allowed` for each permitted edit, and return a summary or the first violation."""
    for edit in range(1, len(positions)):
        if positions[edit] < positions[edit - 1]:
            return _UNSORTED
    if len(positions) and (positions[0] < 0 or positions[-1] >= len(codes)):
        return _OUT_OF_RANGE
    row, last_reserved = 0, -1
    for edit in range(len(positions)):
        position, operation, new = positions[edit], operations[edit], edit_codes[edit]
        old, flags = codes[position], edit_permissions[position]
        if operation < INSERT_BEFORE:
            if position <= last_reserved:
                return _CONFLICT
            last_reserved = position + (operation == SWAP)
        if new >= len(properties) or 0xD800 <= new < 0xE000:
            return _INVALID_CHARACTER
        if operation == SWAP:
            while offsets[row + 1] <= position:
                row += 1
            if position + 1 == offsets[row + 1]:
                return _OUT_OF_RANGE
            allowed[edit] = flags | edit_permissions[position + 1] == 0 and old != codes[position + 1]
        elif flags & IMMUTABLE or (operation <= RESPELL and new == old):
            continue
        elif properties[new] & (JOINS_PREVIOUS | JOINS_NEXT | UNSTABLE):
            return _INVALID_CHARACTER
        elif flags == 0 or operation == RESPELL:
            allowed[edit] = True
        elif operation == RECASE:
            allowed[edit] = lower[new] == lower[old] or (base[old] != 0 and base[new] == base[old])
        elif operation == REPLACE:
            same_case = (properties[new] ^ properties[old]) & UPPERCASE == 0
            allowed[edit] = base[old] != 0 and base[new] == base[old] and same_case
    for is_allowed in allowed:
        if not is_allowed:
            return _SOME_PERMITTED
    return _ALL_PERMITTED


@inner_kernel
def _apply_replacements(
    codes: Codes,
    target: Codes,
    origin: Origins,
    changed_by: Bytes,
    positions: Positions,
    operations: Bytes,
    edit_codes: Codes,
    step: int,
    base: Bytes,
    unmarked: Codes,
    lower: Codes,
    upper: Codes,
    properties: Properties,
) -> tuple[bool, bool, int]:
    """Apply replacements and swaps in place.

    Returns:
        Whether a target changed, whether any edit resizes a row, and the length of `codes` after all edits.
    """
    retargeted, resized, size = False, False, len(codes)
    for edit in range(len(positions)):
        position, operation, new = positions[edit], operations[edit], edit_codes[edit]
        resized |= operation >= DELETE
        size += int(operation > DELETE) - int(operation == DELETE)
        if operation > DELETE:
            continue
        if operation == SWAP:
            first, second = codes[position + 1], codes[position]
            codes[position] = unmarked[first] if new & FIRST_STRIPPED else first
            codes[position + 1] = unmarked[second] if new & SECOND_STRIPPED else second
            target[position], target[position + 1] = target[position + 1], target[position]
        elif operation != DELETE:
            if operation in (RESPELL, SPELL_OUT):
                new_target = new
            elif base[new] != 0 and base[new] == base[codes[position]]:
                new_target = upper[target[position]] if properties[new] & UPPERCASE else lower[target[position]]
                if (properties[new_target] ^ properties[new]) & UPPERCASE:  # İ has no single-character lowercase form
                    new_target = unmarked[new]
            else:
                new_target = unmarked[new]
            codes[position] = new
            if new_target == target[position]:
                continue
            target[position] = new_target
        retargeted = True
        for changed in range(position, position + 1 + (operation == SWAP)):
            if origin[changed] >= 0:
                changed_by[origin[changed]] = step
            else:
                origin[changed] = -step
    return retargeted, resized, size


@inner_kernel
def _apply_insertions_and_deletions(
    new_codes: Codes,
    new_target: Codes,
    new_origin: Origins,
    new_permissions: Bytes,
    new_offsets: Positions,
    codes: Codes,
    target: Codes,
    origin: Origins,
    edit_permissions: Bytes,
    offsets: Positions,
    positions: Positions,
    operations: Bytes,
    edit_codes: Codes,
    step: int,
    unmarked: Codes,
) -> None:
    """Apply insertions and deletions, and write the result to the `new_` arrays."""
    read_position = write_position = edit = 0
    for row in range(1, len(offsets)):
        end = offsets[row]
        while read_position < end:
            while edit < len(positions) and operations[edit] < DELETE:
                edit += 1
            stop = min(positions[edit], end) if edit < len(positions) else end
            copy_range(new_codes, write_position, codes, read_position, stop - read_position)
            copy_range(new_target, write_position, target, read_position, stop - read_position)
            copy_range(new_origin, write_position, origin, read_position, stop - read_position)
            copy_range(new_permissions, write_position, edit_permissions, read_position, stop - read_position)
            read_position, write_position = stop, write_position + stop - read_position
            if read_position == end:
                break
            first, deleted = edit, False
            while edit < len(positions) and positions[edit] == positions[first]:
                deleted |= operations[edit] == DELETE
                edit += 1
            for side in (INSERT_BEFORE, INSERT_AFTER):
                for insertion in range(first, edit):
                    if operations[insertion] == side:
                        new_codes[write_position], new_target[write_position] = (
                            edit_codes[insertion],
                            unmarked[edit_codes[insertion]],
                        )
                        new_origin[write_position], new_permissions[write_position] = -step, 0
                        write_position += 1
                if side == INSERT_BEFORE and not deleted:
                    new_codes[write_position], new_target[write_position], new_origin[write_position] = (
                        codes[read_position],
                        target[read_position],
                        origin[read_position],
                    )
                    new_permissions[write_position] = edit_permissions[read_position]
                    write_position += 1
            read_position += 1
        new_offsets[row] = write_position
