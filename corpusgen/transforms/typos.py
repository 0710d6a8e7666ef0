"""The `typos` step."""

from typing import Literal, Self, get_args

import numpy as np
from pydantic import model_validator

from corpusgen.arrays.kernels import Bytes, Codes, Floats, Keys, Positions, kernel
from corpusgen.arrays.offsets import find_positions_outside
from corpusgen.arrays.randomness import RowRandom, draw_uniform, sample_index
from corpusgen.arrays.unicode import FOLDED, LETTER, PROPERTIES, UPPER, UPPERCASE, Properties
from corpusgen.text.batch import Batch, count_unfrozen_per_row
from corpusgen.text.edits import DELETE, INSERT_AFTER, INSERT_BEFORE, REPLACE, SWAP, Edits
from corpusgen.transforms.base import Transform, cache_step_method
from corpusgen.transforms.keyboard_layouts import Layout, build_replacement_tables, get_keyboard
from corpusgen.transforms.parameters import Share, Weights

TypoKind = Literal["deletion", "doubling", "insertion", "neighbour_insertion", "substitution", "slip", "swap"]
_DELETION, _DOUBLING, _INSERTION, _NEIGHBOR_INSERTION, _SUBSTITUTION, _SLIP, _SWAP = range(7)

# Sentinel values of `plan`, which otherwise holds the edit operation at each position.
_NO_EDIT, _SWAP_PARTNER = 0xFF, 0xFE
# After this many random probes, the row is scanned sequentially.
_MAX_RANDOM_PROBES = 24


class Typos(Transform):
    """Mistype letters. Spaces, digits and punctuation are unchanged, and a wrong key keeps the Shift state."""

    cer: Share = 0.03
    """The character error rate. Above about 0.3, rows have too few letters and the realized rate is lower."""
    layout: Layout = "programmers"
    """`programmers`, `primary` (SR 13392), `legacy`, `us`, `phone`, or the path of a YAML or JSON layout file."""
    mix: Weights[TypoKind] = {
        "deletion": 0.40,
        "doubling": 0.09,
        "insertion": 0.09,
        "neighbour_insertion": 0.09,
        "slip": 0.02,
        "substitution": 0.22,
        "swap": 0.09,
    }
    """The weight of each kind of typo. A `substitution` types an adjacent key. A `slip` is specific to the layout: a
    missed AltGr (â gives q), an active US layout (ș gives `;`), or a wrong long-press selection (ă gives ã)."""

    @model_validator(mode="after")
    def _validate_mix(self) -> Self:
        if not get_keyboard(self.layout).slips and not any(self.mix[kind] for kind in self.mix.keys() - {"slip"}):
            raise ValueError('"mix" contains only "slip", but "layout" has no slips; add another kind of typo')
        return self

    def propose(self, batch: Batch, random: RowRandom) -> Edits:
        texts, keys = batch.input, random.derive_keys("typos")
        row_arrays = texts.codes, texts.offsets, batch.edit_permissions, keys
        tables = *self._build_tables(), FOLDED, UPPER, PROPERTIES
        return Edits.from_kernel(_sample_typos, len(texts.codes), *row_arrays, self.cer, *tables)

    @cache_step_method
    def _build_tables(self) -> tuple[Floats, Codes]:
        keyboard = get_keyboard(self.layout)
        weights = np.array([self.mix.get(kind, 0.0) for kind in get_args(TypoKind)])
        return weights / weights.sum(), build_replacement_tables(keyboard.find_neighbors(), keyboard.slips)


@kernel
def _sample_binomial(trial_count: int, probability: float, key: np.uint64) -> int:
    """Sample a binomial variate by summing geometric gaps, in time proportional to the result."""
    if probability <= 0 or probability >= 1:
        return trial_count * (probability > 0)
    count, trial, scale = 0, 0.0, 1 / np.log1p(-probability)
    while True:
        trial += np.floor(np.log(1 - draw_uniform(key, count)) * scale) + 1
        if trial > trial_count:
            return count
        count += 1


@kernel
def _sample_typos(
    positions: Positions,
    operations: Bytes,
    new_codes: Codes,
    codes: Codes,
    offsets: Positions,
    permissions: Bytes,
    keys: Keys,
    cer: float,
    weights: Floats,
    replacements: Codes,
    folded: Codes,
    upper: Codes,
    properties: Properties,
) -> int:
    """Fill the edit arrays, by sampling each row's typo count, then each typo's kind, then an eligible position.

    Typos are non-adjacent where possible, because adjacent edits can reduce the Levenshtein distance: a deletion next
    to an insertion is one substitution. If a kind has no eligible position, another kind is sampled instead.
    """
    plan, planned_codes = np.full(len(codes) + 1, _NO_EDIT, dtype=np.uint8), np.empty(len(codes), dtype=np.uint32)
    row_weights, allow_adjacent = np.empty_like(weights), np.empty(len(weights), dtype=np.bool_)
    cumulative_weights, unfrozen_lengths = weights.copy(), count_unfrozen_per_row(permissions, offsets)
    for kind in range(1, len(cumulative_weights)):
        cumulative_weights[kind] += cumulative_weights[kind - 1]
    for row in range(len(unfrozen_lengths)):
        row_start, length, key = offsets[row], offsets[row + 1] - offsets[row], keys[row]
        typo_count = _sample_binomial(unfrozen_lengths[row], cer / (1 + weights[_SWAP]), key)
        counter = typo_count + 1
        for kind in range(len(weights)):
            row_weights[kind], allow_adjacent[kind] = weights[kind], False
        for _ in range(typo_count):
            kind, threshold = 0, draw_uniform(key, counter := counter + 1) * cumulative_weights[_SWAP]
            for kind_index in range(_SWAP):
                kind += cumulative_weights[kind_index] <= threshold
            budget = 1 + (kind == _SWAP)
            while budget > 0:
                if row_weights[kind] == 0:
                    kind = sample_index(row_weights, draw_uniform(key, counter := counter + 1))
                    if kind < 0 or (kind == _SWAP and budget == 1 and draw_uniform(key, counter := counter + 1) < 0.5):
                        break
                width = 1 + (kind == _SWAP)
                table = int(kind == _SLIP)
                match = index = -1
                for probe in range(_MAX_RANDOM_PROBES + length):
                    if probe < _MAX_RANDOM_PROBES:
                        index = int(draw_uniform(key, counter := counter + 1) * length)
                    else:
                        index = (index + 1) % length
                    position = row_start + index
                    code = codes[position]
                    is_valid = permissions[position] == 0 and properties[code] & LETTER != 0
                    is_valid = is_valid and plan[position] == _NO_EDIT
                    if is_valid and kind == _SWAP:
                        partner = position + 1
                        is_valid = index + 1 < length and permissions[partner] == 0 and plan[partner] == _NO_EDIT
                        is_valid = is_valid and codes[partner] != code
                        is_valid = is_valid and properties[codes[partner]] == properties[code]
                    elif is_valid and kind >= _NEIGHBOR_INSERTION:
                        is_valid = replacements[table, min(code, replacements.shape[1] - 1), 0] > 0
                    if is_valid and not allow_adjacent[kind]:
                        is_valid = (index == 0 or plan[position - 1] == _NO_EDIT) and plan[position + width] == _NO_EDIT
                    if is_valid:
                        match = position
                        break
                if match < 0:
                    row_weights[kind] *= not allow_adjacent[kind]
                    allow_adjacent[kind] = True
                    continue
                code, draw = codes[match], draw_uniform(key, counter := counter + 1)
                if kind == _DELETION:
                    plan[match] = DELETE
                elif kind == _SWAP:
                    plan[match], plan[match + 1] = SWAP, _SWAP_PARTNER
                elif kind == _DOUBLING:
                    plan[match], planned_codes[match] = INSERT_AFTER, code
                elif kind == _INSERTION:
                    # Sampling the inserted letter from the row approximates the language's letter frequencies.
                    source = row_start + int(draw * length)
                    is_valid = permissions[source] == 0 and properties[codes[source]] & LETTER != 0
                    letter = folded[codes[source] if is_valid else code]
                    plan[match] = INSERT_AFTER
                    planned_codes[match] = upper[letter] if properties[code] & UPPERCASE else letter
                else:
                    planned_codes[match] = replacements[table, code, 1 + int(draw * replacements[table, code, 0])]
                    side = INSERT_BEFORE if draw_uniform(key, counter := counter + 1) < 0.5 else INSERT_AFTER
                    plan[match] = side if kind == _NEIGHBOR_INSERTION else REPLACE
                budget -= width
    planned_positions = find_positions_outside(plan, _SWAP_PARTNER, 0x100, _SWAP_PARTNER, 0x100)
    for edit_index, position in enumerate(planned_positions):
        positions[edit_index], operations[edit_index] = position, plan[position]
        new_codes[edit_index] = 0 if plan[position] in (DELETE, SWAP) else planned_codes[position]
    return len(planned_positions)
