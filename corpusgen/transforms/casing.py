"""The `casing` step."""

from typing import ClassVar, Literal, get_args

import numpy as np

from corpusgen.arrays.kernels import Bytes, Codes, Floats, Keys, Positions, kernel
from corpusgen.arrays.offsets import mark_group_starts
from corpusgen.arrays.randomness import RowRandom, draw_uniform, sample_index
from corpusgen.arrays.unicode import DIGIT, LOWER, PROPERTIES, UPPER, WORD, Properties
from corpusgen.text.batch import Batch
from corpusgen.text.edits import RECASE, REPLACE, Edits
from corpusgen.text.permissions import IMMUTABLE
from corpusgen.transforms.base import Transform, cache_step_method
from corpusgen.transforms.parameters import Share, Weights

CasingMode = Literal["lower", "upper", "title", "caps_lock", "lost_capital", "late_shift", "random"]
# The first four modes apply to the whole row, including names.
_LOWER, _UPPER, _TITLE, _CAPS_LOCK, _LOST_CAPITAL, _LATE_SHIFT, _RANDOM = range(7)

_RANDOM_MODE_RATE = 0.15


class Casing(Transform):
    """Change letter case. The length never changes, so ß and İ are not converted."""

    rate: Share = 0.3
    """The fraction of rows whose case changes."""
    modes: Weights[CasingMode] = {
        "caps_lock": 0.04,
        "late_shift": 0.08,
        "lost_capital": 0.25,
        "lower": 0.35,
        "random": 0.03,
        "title": 0.10,
        "upper": 0.15,
    }
    """The weight of each mode: `lower`, `UPPER`, `Title`, `cAPS lOCK`, a lowercased first letter, a late Shift release
    (`FAta`), or 15% of letters at random. Each row samples among the modes that would change it."""

    unit: ClassVar[str] = "rows"
    alters_marks: ClassVar[bool] = False

    def propose(self, batch: Batch, random: RowRandom) -> Edits:
        texts, draws, keys = batch.input, random.per_row("changed"), random.derive_keys("mode")
        row_arrays = texts.codes, texts.offsets, batch.edit_permissions, draws, keys
        tables = self._build_weights(), LOWER, UPPER, PROPERTIES
        return Edits.from_kernel(_recase_rows, len(texts.codes) + 1, *row_arrays, self.rate, *tables)

    def measure(self, before: Batch, after: Batch, edits: Edits) -> tuple[int, int]:
        altered_rows = mark_group_starts(before.input.find_rows(edits.positions)).sum()
        return int(altered_rows), int(np.count_nonzero(before.count_unfrozen_characters()))

    @cache_step_method
    def _build_weights(self) -> Floats:
        return np.array([self.modes.get(mode, 0.0) for mode in get_args(CasingMode)])


@kernel
def _recase_rows(
    positions: Positions,
    operations: Bytes,
    new_codes: Codes,
    codes: Codes,
    offsets: Positions,
    permissions: Bytes,
    draws: Floats,
    keys: Keys,
    rate: float,
    weights: Floats,
    lower: Codes,
    upper: Codes,
    properties: Properties,
) -> int:
    """Fill the edit arrays for the rows whose draw is below `rate`. Each samples modes until one changes it."""
    count, remaining_weights = 0, np.empty_like(weights)
    for row in range(len(draws)):
        if draws[row] >= rate:
            continue
        row_start, first_edit = offsets[row], count
        for mode in range(len(weights)):
            remaining_weights[mode] = weights[mode]
        for attempt in range(len(weights)):
            mode = sample_index(remaining_weights, draw_uniform(keys[row], attempt))
            if mode < 0:
                break
            remaining_weights[mode] = 0
            forbidden_flags, operation = (IMMUTABLE, RECASE) if mode <= _CAPS_LOCK else (0xFF, REPLACE)
            previous, letter_count = np.uint32(0), 0
            for position in range(row_start, offsets[row + 1]):
                code = new_code = codes[np.uint64(position)]
                if mode == _LOWER:
                    new_code = lower[code]
                elif mode == _UPPER:
                    new_code = upper[code]
                elif mode == _TITLE:
                    if not properties[previous] & (WORD | DIGIT) and previous not in (0x27, 0x2D, 0x2019):
                        new_code = upper[code]
                elif mode == _LOST_CAPITAL:
                    letter_count += properties[code] & (WORD | DIGIT) != 0
                    if letter_count > 1:
                        break
                    new_code = lower[code]
                elif mode == _LATE_SHIFT:
                    if count > first_edit:
                        break
                    if lower[previous] != previous:
                        new_code = upper[code]
                elif mode == _CAPS_LOCK or (
                    draw_uniform(keys[row], len(weights) + position - row_start) < _RANDOM_MODE_RATE
                ):
                    new_code = lower[code] if lower[code] != code else upper[code]
                positions[count], operations[count], new_codes[count] = position, operation, new_code
                count += (new_code != code) & (permissions[np.uint64(position)] & forbidden_flags == 0)
                previous = code
            if count > first_edit:
                break
    return count
