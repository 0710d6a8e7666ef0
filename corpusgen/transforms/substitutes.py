"""The `substitutes` step."""

from typing import ClassVar, NamedTuple

import numpy as np

from corpusgen.arrays.kernels import Bytes, Codes, Keys, Mask, Positions, kernel
from corpusgen.arrays.offsets import mark_group_starts
from corpusgen.arrays.randomness import RowRandom, draw_uniform, sample_indices
from corpusgen.arrays.unicode import PROPERTIES, UPPER, UPPERCASE, Properties
from corpusgen.romanian.letters import BASE, MARKED_LETTERS, membership
from corpusgen.romanian.substitutes import INVERTED_BREVE, STYLES, SubstituteKind
from corpusgen.text.batch import Batch
from corpusgen.text.edits import INSERT_AFTER, REPLACE, SPELL_OUT, Edits
from corpusgen.transforms.base import Transform, cache_step_method
from corpusgen.transforms.parameters import Share, Weights

_IS_STANDARD_MARKED = membership(MARKED_LETTERS)
_MARKED_CODES = np.flatnonzero(_IS_STANDARD_MARKED)
_RANK_COUNT = 3
_TABLE_SIZE = ord(max(MARKED_LETTERS)) + 1


class _SubstituteTables(NamedTuple):
    style_weights: list[float]
    outputs: Codes
    """The one or two output code points, padded with 0, indexed by style, protection (0 or 1) and letter."""
    ranks: Positions
    """With the same indexes: 0 for the style's own substitute, 1 for another kind's, and 2 for the fallback."""


class Substitutes(Transform):
    """Replace marked letters with cedillas, look-alikes, digraphs, mojibake, `?` or a detached comma."""

    rate: Share = 0.3
    """The fraction of marked letters that are replaced, among those for which `kinds` has a substitute. The default
    kinds cover all letters."""
    kinds: Weights[SubstituteKind] = {
        "cedilla": 0.45,
        "cp1250_mojibake": 0.08,
        "detached_comma": 0.05,
        "digraph": 0.10,
        "look_alike": 0.20,
        "question_mark": 0.05,
        "utf8_mojibake": 0.07,
    }
    """The weight of each kind. Each document samples one kind, and its rows first replace the letters that this kind
    covers. If `rate` requires more, other letters are replaced using the highest-weighted kind that covers them."""

    unit: ClassVar[str] = "marked letters"

    def propose(self, batch: Batch, random: RowRandom) -> Edits:
        texts, tables = batch.input, self._build_tables()
        styles, keys = sample_indices(tables.style_weights, random.per_document("kind")), random.derive_keys("replaced")
        row_arrays = (
            texts.codes,
            texts.offsets,
            batch.edit_permissions,
            styles,
            keys,
            self._find_replaceable_positions(batch),
        )
        return Edits(*_substitute_letters(*row_arrays, self.rate, tables.outputs, tables.ranks, UPPER, PROPERTIES))

    def measure(self, before: Batch, after: Batch, edits: Edits) -> tuple[int, int]:
        return int(mark_group_starts(edits.positions).sum()), len(self._find_replaceable_positions(before))

    def _find_replaceable_positions(self, batch: Batch) -> Positions:
        """Return the positions of the letters for which at least one of `kinds` has a permitted substitute."""
        marked = batch.positions_of(_IS_STANDARD_MARKED)
        if (first_outputs := self._build_tables().outputs[0, :, _MARKED_CODES, 0]).all():
            return marked
        letter_indexes = _MARKED_CODES.searchsorted(batch.input.codes[marked])
        has_substitute: Mask = first_outputs[letter_indexes, np.minimum(batch.edit_permissions[marked], 1)] != 0
        return marked[has_substitute]

    @cache_step_method
    def _build_tables(self) -> _SubstituteTables:
        ascending_kinds = sorted((kind for kind, weight in self.kinds.items() if weight), key=self.kinds.__getitem__)
        styles = [(kind, style) for kind in ascending_kinds for style in STYLES[kind]]
        # A later entry overwrites an earlier one.
        fallbacks = [(1, STYLES[kind][0]) for kind in ascending_kinds]
        if "look_alike" in ascending_kinds:
            fallbacks.append((2, INVERTED_BREVE))
        shape = len(styles), 2, _TABLE_SIZE
        outputs, ranks = np.zeros((*shape, 2), dtype=np.uint32), np.zeros(shape, dtype=np.int64)
        for style_index, (_, primary_style) in enumerate(styles):
            for rank, style in (*fallbacks, (0, primary_style)):
                for letter, substitute in style.items():
                    is_mark_change = len(substitute) == 1 and BASE[ord(substitute)] == BASE[ord(letter)]
                    cells = style_index, slice(2 if is_mark_change else 1), ord(letter)
                    outputs[cells], ranks[cells] = [*map(ord, substitute), 0][:2], rank
        return _SubstituteTables([self.kinds[kind] / len(STYLES[kind]) for kind, _ in styles], outputs, ranks)


@kernel
def _substitute_letters(
    codes: Codes,
    offsets: Positions,
    permissions: Bytes,
    styles: Positions,
    keys: Keys,
    marked: Positions,
    rate: float,
    outputs: Codes,
    ranks: Positions,
    upper: Codes,
    properties: Properties,
) -> tuple[Positions, Bytes, Codes]:
    """Return edit arrays that replace `rate` of each row's `marked` letters, exhausting lower ranks first."""
    capacity = 2 * len(marked)
    positions, operations = np.empty(capacity, np.int64), np.empty(capacity, np.uint8)
    new_codes = np.empty(capacity, np.uint32)
    letter_counts, budgets = np.empty(_RANK_COUNT, dtype=np.int64), np.empty(_RANK_COUNT)
    count = end = 0
    for row in range(len(styles)):
        style, row_start, row_end, start = styles[row], offsets[row], offsets[row + 1], end
        letter_counts[0] = letter_counts[1] = letter_counts[2] = 0
        while end < len(marked) and marked[end] < row_end:
            letter_counts[ranks[style, min(permissions[marked[end]], 1), codes[marked[end]]]] += 1
            end += 1
        budgets[0] = rate * (end - start)
        budgets[1], budgets[2] = budgets[0] - letter_counts[0], budgets[0] - (letter_counts[0] + letter_counts[1])
        for index in range(start, end):
            position = marked[index]
            is_protected, code = min(permissions[position], 1), codes[position]
            rank = ranks[style, is_protected, code]
            first, second = outputs[style, is_protected, code, 0], outputs[style, is_protected, code, 1]
            positions[count], operations[count], new_codes[count] = position, REPLACE, first
            is_selected = draw_uniform(keys[row], position - row_start) * letter_counts[rank] < budgets[rank]
            count += is_selected
            if is_selected & (second != 0):
                adjacent = properties[codes[position - 1]] * (position > row_start)
                adjacent |= properties[codes[position + 1]] if position + 1 < row_end else 0
                operations[count - 1], positions[count], operations[count] = SPELL_OUT, position, INSERT_AFTER
                new_codes[count] = (
                    upper[second] if second < 0x80 and properties[code] & adjacent & UPPERCASE else second
                )
                count += 1
    return positions[:count], operations[:count], new_codes[:count]
