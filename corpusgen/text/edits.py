"""The single-character edits that a transform proposes for a batch's input."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from corpusgen.arrays.kernels import Bytes, Codes, Mask, Positions

REPLACE = 0
RECASE = 1
RESPELL = 2
SPELL_OUT = 3
SWAP = 4
DELETE = 5
INSERT_BEFORE = 6
INSERT_AFTER = 7

FIRST_STRIPPED, SECOND_STRIPPED = 1, 2
"""Bits in the code of a swap: the letter that moves to the first or second position is written without its mark."""

type Characters = str | ArrayLike
"""Characters or code points: one for each position, or one for all of them."""


@dataclass(frozen=True, slots=True, eq=False)
class Edits:
    """Edits as parallel arrays: a position in `batch.input`, an operation, and the code point to write, if any.

    Positions refer to the input before the step and may be in any order. A position accepts one replacement, swap or
    deletion, and any number of insertions, which retain their order. Concatenate edits with `+`. Edits that protection
    forbids are dropped.
    """

    positions: Positions
    operations: Bytes
    codes: Codes
    counts: Mapping[str, int] = field(default_factory=dict)
    """Additional counters to sum in the manifest, such as retries."""

    @classmethod
    def create_empty(cls) -> Self:
        """Create an instance with no edits."""
        return cls._from_operation(REPLACE, [], [])

    @classmethod
    def from_kernel(cls, fill: Callable[..., int], capacity: int, *arguments: object) -> Self:
        """Collect the edits that a kernel writes. Passing it the arrays is faster than having it return them.

        Args:
            fill: A kernel that takes `positions`, `operations`, `codes` and `arguments`, and returns its edit count.
            capacity: The length of the three arrays.
            *arguments: The kernel's other arguments.

        Returns:
            The edits.
        """
        positions = np.empty(capacity, np.int64)
        operations, codes = np.empty(capacity, np.uint8), np.empty(capacity, np.uint32)
        count = fill(positions, operations, codes, *arguments)
        return cls(positions[:count], operations[:count], codes[:count])

    @classmethod
    def replace(cls, at: ArrayLike, new: Characters) -> Self:
        """Replace characters. A candidate whose base letter is unchanged retains its target.

        Args:
            at: The positions to edit.
            new: One character or code point per position, or one for all positions.

        Returns:
            The edits.
        """
        return cls._from_operation(REPLACE, at, new)

    @classmethod
    def recase(cls, at: ArrayLike, new: Characters) -> Self:
        """Change case as part of a change to the entire row, which also applies to names.

        Args:
            at: The positions to edit.
            new: One character or code point per position, or one for all positions.

        Returns:
            The edits.
        """
        return cls._from_operation(RECASE, at, new)

    @classmethod
    def respell(cls, at: ArrayLike, new: Characters) -> Self:
        """Write letters that are correct in another spelling norm. They become the target, also in names.

        Args:
            at: The positions to edit.
            new: One character or code point per position, or one for all positions.

        Returns:
            The edits.
        """
        return cls._from_operation(RESPELL, at, new)

    @classmethod
    def spell_out(cls, at: ArrayLike, text: str) -> Edits:
        """Replace one character with several that become their own target, such as sh for ș.

        Args:
            at: The positions to edit.
            text: The replacement at every position.

        Returns:
            The edits.
        """
        return sum((cls.insert_after(at, rest) for rest in text[1:]), start=cls._from_operation(SPELL_OUT, at, text[0]))

    @classmethod
    def swap(cls, at: ArrayLike) -> Self:
        """Swap characters, and their targets, with the following ones.

        Args:
            at: The first position of each pair.

        Returns:
            The edits.
        """
        return cls._from_operation(SWAP, at, 0)

    @classmethod
    def delete(cls, at: ArrayLike) -> Self:
        """Delete characters.

        Args:
            at: The positions to delete.

        Returns:
            The edits.
        """
        return cls._from_operation(DELETE, at, 0)

    @classmethod
    def insert_before(cls, at: ArrayLike, new: Characters) -> Self:
        """Insert one character before each position.

        Args:
            at: The positions.
            new: One character or code point per position, or one for all positions.

        Returns:
            The edits.
        """
        return cls._from_operation(INSERT_BEFORE, at, new)

    @classmethod
    def insert_after(cls, at: ArrayLike, new: Characters) -> Self:
        """Insert one character after each position.

        Args:
            at: The positions.
            new: One character or code point per position, or one for all positions.

        Returns:
            The edits.
        """
        return cls._from_operation(INSERT_AFTER, at, new)

    @classmethod
    def _from_operation(cls, operation: int, at: ArrayLike, new: Characters) -> Self:
        positions = np.asarray(at)
        if positions.ndim != 1 or (len(positions) and positions.dtype.kind not in "iu"):
            raise ValueError("edits take a list of integer positions; numpy.flatnonzero makes one from a mask")
        operations, codes = np.empty(len(positions), dtype=np.uint8), np.empty(len(positions), dtype=np.uint32)
        characters = np.asarray(new)
        if characters.dtype.kind == "U":
            if np.any(np.strings.str_len(characters) != 1):
                raise ValueError("an edit writes one character; use `Edits.spell_out` or `Edits.delete` otherwise")
            characters = characters.astype("U1").view(np.uint32)
        operations.fill(operation)
        codes[:] = characters
        return cls(np.ascontiguousarray(positions, np.int64), operations, codes)

    def __len__(self) -> int:
        return len(self.positions)

    def __add__(self, other: Edits) -> Edits:
        return Edits(
            np.concatenate((self.positions, other.positions)),
            np.concatenate((self.operations, other.operations)),
            np.concatenate((self.codes, other.codes)),
            Counter(self.counts) + Counter(other.counts),
        )

    def select(self, selection: Mask | Positions) -> Edits:
        """Return the edits selected by a mask or by indices."""
        return Edits(self.positions[selection], self.operations[selection], self.codes[selection], self.counts)
