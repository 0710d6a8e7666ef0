"""Edits derived from pairs of strings, for noise that is produced as complete text, such as OCR output."""

from collections.abc import Sequence

import numpy as np

from corpusgen.arrays.kernels import Bytes, Codes, Positions, kernel
from corpusgen.arrays.texts import Texts
from corpusgen.arrays.unicode import JOINS_NEXT, JOINS_PREVIOUS, LOWER, PROPERTIES, UNSTABLE
from corpusgen.errors import UserError
from corpusgen.romanian.letters import BASE
from corpusgen.text.batch import Batch
from corpusgen.text.edits import DELETE, INSERT_AFTER, INSERT_BEFORE, REPLACE, SWAP, Edits

MAX_ALIGNED_LENGTH = 20_000
"""The maximum length of one aligned range. Time and memory are proportional to the product of the two lengths."""

# A change of mark or case has a low cost, so that the letters align even if an adjacent character was deleted.
_VARIANT_COST, _EDIT_COST, _SWAP_COST = 1, 10, 15


def edits_between(batch: Batch, start: Positions, end: Positions, rewritten: Sequence[str]) -> Edits:
    """Compute the minimum-cost edits that turn ranges of the input into new texts.

    Characters that are invalid on their own, such as a combining mark that remains after NFC, are not written.

    Args:
        batch: The batch whose input is edited.
        start: The first position of each range. Ranges must be sorted, disjoint and non-empty.
        end: The exclusive end of each range.
        rewritten: The new text of each range.

    Returns:
        The edits.

    Raises:
        UserError: A range or its new text is longer than `MAX_ALIGNED_LENGTH`.
    """
    new = Texts.from_strings(rewritten).normalize_nfc()
    max_length = max(np.max(end - start, initial=0), np.max(new.lengths, initial=0))
    if max_length > MAX_ALIGNED_LENGTH:
        raise UserError(f"cannot align a text of {max_length:,} characters; the limit is {MAX_ALIGNED_LENGTH:,}")
    edits = Edits(
        *_align_ranges(batch.input.codes, batch.edit_permissions, start, end, new.codes, new.offsets, BASE, LOWER)
    )
    return edits.select(PROPERTIES[edits.codes] & (JOINS_PREVIOUS | JOINS_NEXT | UNSTABLE) == 0)


@kernel
def _fold_letters(codes: Codes, base: Bytes, lower: Codes) -> Codes:
    letters = np.empty(len(codes), dtype=np.uint32)
    for position in range(len(codes)):
        letters[position] = base[codes[position]] if base[codes[position]] else lower[codes[position]]
    return letters


@kernel
def _compute_backtrace(old: Codes, new: Codes, old_letters: Codes, new_letters: Codes) -> Bytes:
    """Compute the last operation of the minimum-cost alignment for each pair of prefixes."""
    moves = np.empty((len(old) + 1, len(new) + 1), dtype=np.uint8)
    costs = np.empty((3, len(new) + 1), dtype=np.int64)
    for j in range(len(new) + 1):
        costs[0, j], moves[0, j] = j * _EDIT_COST, INSERT_AFTER
    for i in range(1, len(old) + 1):
        current, above, two_above = costs[i % 3], costs[(i - 1) % 3], costs[(i - 2) % 3]
        current[0], moves[i, 0] = i * _EDIT_COST, DELETE
        for j in range(1, len(new) + 1):
            is_same_letter = old_letters[i - 1] == new_letters[j - 1]
            best, move = (
                above[j - 1] + (_VARIANT_COST * (old[i - 1] != new[j - 1]) if is_same_letter else _EDIT_COST),
                REPLACE,
            )
            if above[j] + _EDIT_COST < best:
                best, move = above[j] + _EDIT_COST, DELETE
            if current[j - 1] + _EDIT_COST < best:
                best, move = current[j - 1] + _EDIT_COST, INSERT_AFTER
            is_swap = i > 1 and j > 1 and old[i - 1] == new[j - 2] and old[i - 2] == new[j - 1]
            if is_swap and two_above[j - 2] + _SWAP_COST < best:
                best, move = two_above[j - 2] + _SWAP_COST, SWAP
            current[j], moves[i, j] = best, move
    return moves


@kernel
def _align_ranges(
    codes: Codes,
    edit_permissions: Bytes,
    start: Positions,
    end: Positions,
    rewritten: Codes,
    offsets: Positions,
    base: Bytes,
    lower: Codes,
) -> tuple[Positions, Bytes, Codes]:
    # Each backtrace runs from the end, so the ranges are visited in reverse and the arrays are filled backwards.
    edit = len(codes) + len(rewritten)
    positions, operations, edit_codes = np.empty(edit, np.int64), np.empty(edit, np.uint8), np.empty(edit, np.uint32)
    for index in range(len(start) - 1, -1, -1):
        old, new = codes[start[index] : end[index]], rewritten[offsets[index] : offsets[index + 1]]
        moves = _compute_backtrace(old, new, _fold_letters(old, base, lower), _fold_letters(new, base, lower))
        i, j = len(old), len(new)
        while i or j:
            move, position, code = np.int64(moves[i, j]), start[index] + i - 1, np.int64(0)
            if move == SWAP:
                i, j, position = i - 2, j - 2, position - 1
            elif move == DELETE:
                i -= 1
            elif move == REPLACE:
                i, j, code = i - 1, j - 1, new[j - 1]
                if old[i] == code:
                    continue
            else:
                j, code = j - 1, new[j - 1]
                # An insertion is attached to an adjacent character, and is permitted only if that one has no flags.
                if i == 0 or (edit_permissions[position] and i < len(old)):
                    move, position = np.int64(INSERT_BEFORE), position + 1
            edit -= 1
            positions[edit], operations[edit], edit_codes[edit] = position, move, code
    return positions[edit:], operations[edit:], edit_codes[edit:]
