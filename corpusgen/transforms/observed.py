"""The `observed` step."""

from dataclasses import replace
from typing import ClassVar

import numpy as np

from corpusgen.arrays.kernels import Codes, Positions
from corpusgen.arrays.offsets import expand_ranges
from corpusgen.arrays.randomness import RowRandom
from corpusgen.arrays.texts import Texts
from corpusgen.arrays.unicode import LOWER, PROPERTIES, UPPER, UPPERCASE
from corpusgen.errors import UserError
from corpusgen.romanian.letters import BASE, COMMA_BELOW, MARKED, UNMARKED
from corpusgen.romanian.substitutes import STYLES
from corpusgen.text.align import edits_between
from corpusgen.text.apply import filter_permitted_edits
from corpusgen.text.batch import Batch
from corpusgen.text.edits import FIRST_STRIPPED, INSERT_AFTER, RECASE, REPLACE, SECOND_STRIPPED, SPELL_OUT, SWAP, Edits
from corpusgen.transforms.base import Transform
from corpusgen.transforms.observed_targets import infer_word_targets, is_target_known

# `detached_comma` is excluded: a comma after a final ș or ț is far more often punctuation than a detached mark.
_EXPANSIONS = [pair for kind in ("digraph", "utf8_mojibake") for style in STYLES[kind] for pair in style.items()]


class Observed(Transform):
    """Use the real noise of a source that pairs each clean text with a noisy text."""

    must_be_first: ClassVar[bool] = True

    def propose(self, batch: Batch, random: RowRandom) -> Edits:
        if batch.noisy is None:
            raise UserError('"observed" requires a noisy text for each row: name that column in the source')
        texts, rows = batch.input, np.flatnonzero(batch.count_unfrozen_characters())
        noisy = batch.noisy.to_list()
        is_known = np.array([is_target_known(texts[row], noisy[row]) for row in rows.tolist()], dtype=np.bool_)
        rows = rows[is_known]
        edits = edits_between(batch, texts.offsets[rows], texts.offsets[rows + 1], [noisy[row] for row in rows])
        edits = _detect_stripped_swaps(texts, _detect_expansions(texts, edits))
        # In a name, RECASE permits a change of case together with a change of marks, which REPLACE does not.
        is_protected = batch.edit_permissions[edits.positions] != 0
        operation = np.where((edits.operations == REPLACE) & is_protected, RECASE, edits.operations)
        permitted_edits = filter_permitted_edits(batch, replace(edits, operations=operation), self.name)
        counts = {"edits_left_out": len(edits) - len(permitted_edits), "unknown_targets": int((~is_known).sum())}
        return replace(permitted_edits, counts=counts)

    def assign_targets(self, before: Batch, after: Batch) -> Codes:
        codes, input_codes = after.target.codes.copy(), after.input.codes
        # A misspelled word keeps the marks that were written. The targets of all other words are overwritten below.
        positions = np.flatnonzero(MARKED[input_codes] & ~MARKED[codes])
        codes[positions] = COMMA_BELOW[input_codes[positions]]

        rows = zip(before.input.to_list(), after.input.to_list(), after.input.offsets.tolist(), strict=False)
        targets = [
            (offset + start, form)
            for clean, noisy, offset in rows
            if noisy != clean
            for start, form in infer_word_targets(clean, noisy)
            if form is not None
        ]
        forms, starts = Texts.from_strings([form for _, form in targets]), np.array([*dict(targets)], dtype=np.int64)
        positions = expand_ranges(starts, starts + forms.lengths)
        letters = np.where(PROPERTIES[input_codes[positions]] & UPPERCASE, UPPER[forms.codes], forms.codes)
        is_candidate = (BASE[letters] != 0) & (BASE[letters] == BASE[input_codes[positions]])
        codes[positions[is_candidate]] = letters[is_candidate]
        return codes


def _find_edit_pairs(edits: Edits, next_operation: int, distance: int) -> Positions:
    """Return the indexes of replacements that are followed by `next_operation`, `distance` positions later."""
    is_pair = (edits.operations[:-1] == REPLACE) & (edits.operations[1:] == next_operation)
    return np.flatnonzero(is_pair & (np.diff(edits.positions) == distance))


def _detect_expansions(texts: Texts, edits: Edits) -> Edits:
    """Convert the replacements that start a digraph or mojibake to `SPELL_OUT`, which makes them their own target."""
    operation, pairs = edits.operations.copy(), _find_edit_pairs(edits, INSERT_AFTER, 0)
    old, first, second = texts.codes[edits.positions[pairs]], edits.codes[pairs], LOWER[edits.codes[pairs + 1]]
    for letter, expansion in _EXPANSIONS:
        head, tail = map(ord, expansion)
        operation[pairs[(old == ord(letter)) & (first == head) & (second == LOWER[tail])]] = SPELL_OUT
    return replace(edits, operations=operation)


def _detect_stripped_swaps(texts: Texts, edits: Edits) -> Edits:
    """Convert two replacements that swap and strip letters (faat for față) to a `SWAP`, which moves their targets."""
    pairs = _find_edit_pairs(edits, REPLACE, 1)
    positions, first, second = edits.positions[pairs], edits.codes[pairs], edits.codes[pairs + 1]
    old_first, old_second = texts.codes[positions], texts.codes[positions + 1]
    is_swap = (first == old_second) | (first == UNMARKED[old_second])
    is_swap &= ((second == old_first) | (second == UNMARKED[old_first])) & (UNMARKED[old_first] != UNMARKED[old_second])
    is_swap &= texts.beside(positions, 1) != 0
    is_swap[1:] &= ~(is_swap[:-1] & (np.diff(pairs) == 1))
    strip_flags = FIRST_STRIPPED * (first != old_second) + SECOND_STRIPPED * (second != old_first)
    operation, code = edits.operations.copy(), edits.codes.copy()
    operation[pairs[is_swap]], code[pairs[is_swap]] = SWAP, strip_flags[is_swap]
    return Edits(edits.positions, operation, code).select(np.delete(np.arange(len(edits)), pairs[is_swap] + 1))
