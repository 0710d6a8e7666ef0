"""Edits and targets for steps that rewrite strings, as opposed to proposing edits of single characters."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from corpusgen.arrays.kernels import Codes, Positions
from corpusgen.arrays.unicode import LETTER, LOWER, PROPERTIES
from corpusgen.romanian.letters import BASE, CEDILLAS, COMMA_BELOW
from corpusgen.text.align import edits_between
from corpusgen.text.batch import Batch
from corpusgen.text.edits import INSERT_BEFORE, REPLACE, SPELL_OUT, Edits


def compute_rewrite_edits(batch: Batch, start: Positions, end: Positions, outputs: Sequence[str]) -> Edits:
    """Return the edits that turn each range of the input into its output.

    A word that changes only in marks or case retains its target. In a word whose letters change, each replaced letter
    is its own target. Otherwise `procent` for `proporție` would inherit a mark and have the target `procenț`.

    Args:
        batch: The rows to edit.
        start: The first position of each range. The ranges are sorted, disjoint and not empty.
        end: The exclusive end of each range.
        outputs: The new text of each range.

    Returns:
        The edits, sorted by position. Use them with `assign_inserted_targets`.
    """
    edits = edits_between(batch, start, end, outputs)
    old, new, is_replacement = batch.input.codes[edits.positions], edits.codes, edits.operations == REPLACE
    is_case_change = is_replacement & (LOWER[old] == LOWER[new])
    is_mark_change = is_replacement & (BASE[old] != 0) & (BASE[old] == BASE[new]) & ~is_case_change
    involves_letter = (PROPERTIES[new] | PROPERTIES[old] * (edits.operations < INSERT_BEFORE)) & LETTER != 0

    is_word_start = PROPERTIES[batch.input.codes] & LETTER == 0
    is_word_start[batch.input.offsets[:-1][batch.input.lengths > 0]] = True
    words = np.flatnonzero(is_word_start).searchsorted(edits.positions, side="right")
    is_in_new_word = np.isin(words, words[involves_letter & ~is_case_change & ~is_mark_change])
    is_own_target = is_replacement & ~is_case_change & (is_in_new_word | ~is_mark_change) & ~CEDILLAS[new]
    return replace(edits, operations=np.where(is_own_target, np.uint8(SPELL_OUT), edits.operations))


def assign_inserted_targets(after: Batch) -> Codes:
    """Return the target codes of `after`, with each character that the last step inserted as its own target."""
    codes = after.target.codes.copy()
    inserted = np.flatnonzero(after.origin == -len(after.steps))
    codes[inserted] = COMMA_BELOW[after.input.codes[inserted]]
    return codes
