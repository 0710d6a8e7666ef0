"""Stateless random numbers keyed by row, independent of row order, batch size and worker count.

Every number is SplitMix64 of a key and a counter. Published datasets depend on these values, so they must not change.
"""

from dataclasses import dataclass
from functools import lru_cache
from hashlib import blake2b

import numpy as np

from corpusgen.arrays.kernels import Floats, Keys, Positions, inner_kernel, kernel
from corpusgen.arrays.offsets import find_segment_indices
from corpusgen.arrays.texts import Texts

_GOLDEN_GAMMA = np.uint64(0x9E3779B97F4A7C15)


@kernel
def mix_bits(value: np.uint64) -> np.uint64:
    """Apply SplitMix64's bijective finalizer to a 64-bit value."""
    value = (value ^ value >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    value = (value ^ value >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return value ^ value >> np.uint64(31)


@kernel
def draw_uniform(key: np.uint64, counter: int) -> float:
    """Return the number in [0, 1) at index `counter` of the sequence for `key`. For use in kernels."""
    return np.int64(mix_bits(key + np.uint64(counter + 1) * _GOLDEN_GAMMA) >> np.uint64(11)) * 2.0**-53


@inner_kernel
def sample_index(weights: Floats, draw: float) -> int:
    """Sample an index in proportion to `weights`, from a `draw` in [0, 1). Return -1 if every weight is 0."""
    total = 0.0
    for weight in weights:
        total += weight
    index, cumulative, threshold = 0, 0.0, draw * total
    for weight in weights:
        cumulative += weight
        index += cumulative <= threshold
    return index if index < len(weights) else -1


@dataclass(frozen=True, slots=True)
class RowRandom:
    """The random numbers of one step for the rows of one batch.

    Each method takes a `purpose` label. Equal labels give equal numbers, and different labels give independent numbers.
    """

    row_keys: Keys
    document_keys: Keys
    scope: str
    """The seed and the step's position and name."""

    def enter_scope(self, scope: str) -> RowRandom:
        """Return an independent generator for the same rows, with `scope` appended to the current scope."""
        return RowRandom(self.row_keys, self.document_keys, f"{self.scope}/{scope}")

    def derive_keys(self, purpose: str) -> Keys:
        """Derive one key per row, for `draw_uniform` in a kernel or for `numpy.random.default_rng`.

        Args:
            purpose: The label of the draw.

        Returns:
            One 64-bit key per row.
        """
        _mix_salt(keys := np.empty(len(self.row_keys), np.uint64), self.row_keys, _compute_salt(self.scope, purpose))
        return keys

    def per_row(self, purpose: str) -> Floats:
        """Draw one number per row.

        Args:
            purpose: The label of the draw.

        Returns:
            Numbers in [0, 1).
        """
        _draw_per_key(draws := np.empty(len(self.row_keys)), self.row_keys, _compute_salt(self.scope, purpose))
        return draws

    def per_document(self, purpose: str) -> Floats:
        """Draw one number per document.

        Args:
            purpose: The label of the draw.

        Returns:
            A number in [0, 1) for each row, equal for the rows of one document.
        """
        _draw_per_key(draws := np.empty(len(self.row_keys)), self.document_keys, _compute_salt(self.scope, purpose))
        return draws

    def at(self, texts: Texts, positions: Positions, purpose: str) -> Floats:
        """Draw one number per position.

        Args:
            texts: The rows that `positions` refer to.
            positions: Indices into `texts.codes`.
            purpose: The label of the draw.

        Returns:
            Numbers in [0, 1), each determined by its row and its offset in that row.
        """
        return _draw_per_position(self.row_keys, _compute_salt(self.scope, purpose), texts.offsets, positions)


def sample_indices(weights: Floats | list[float], draws: Floats) -> Positions:
    """Sample indices in proportion to weights.

    Args:
        weights: Non-negative weights with a positive sum.
        draws: Numbers in [0, 1).

    Returns:
        One index into `weights` per draw.
    """
    cumulative = np.cumsum(weights)
    return np.searchsorted(cumulative / cumulative[-1], draws, side="right")


@lru_cache(maxsize=1024)
def _compute_salt(scope: str, purpose: str) -> np.uint64:
    return np.uint64(int.from_bytes(blake2b(f"{scope}#{purpose}".encode(), digest_size=8).digest()))


@inner_kernel
def _mix_salt(salted: Keys, keys: Keys, salt: np.uint64) -> None:
    for row in range(len(keys)):
        salted[row] = mix_bits(keys[row] ^ salt)


@inner_kernel
def _draw_per_key(draws: Floats, keys: Keys, salt: np.uint64) -> None:
    for row in range(len(keys)):
        draws[row] = draw_uniform(mix_bits(keys[row] ^ salt), 0)


@kernel
def _draw_per_position(keys: Keys, salt: np.uint64, offsets: Positions, positions: Positions) -> Floats:
    rows, draws = find_segment_indices(offsets, positions), np.empty(len(positions))
    for index in range(len(positions)):
        draws[index] = draw_uniform(mix_bits(keys[rows[index]] ^ salt), positions[index] - offsets[rows[index]])
    return draws
