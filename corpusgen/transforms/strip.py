"""The `strip` step."""

from typing import ClassVar

from corpusgen.arrays.kernels import Bytes, Codes, Mask, Positions, kernel
from corpusgen.arrays.offsets import find_positions
from corpusgen.arrays.randomness import RowRandom
from corpusgen.romanian.letters import MARKED, UNMARKED
from corpusgen.text.batch import Batch
from corpusgen.text.edits import REPLACE, Edits
from corpusgen.text.permissions import IMMUTABLE
from corpusgen.transforms.base import Transform


class Strip(Transform):
    """Remove every Romanian mark, to simulate typing on a US keyboard."""

    unit: ClassVar[str] = "marked letters"

    def propose(self, batch: Batch, random: RowRandom) -> Edits:
        codes = batch.input.codes
        return Edits.from_kernel(_strip_letters, len(codes), codes, batch.edit_permissions, MARKED, UNMARKED)

    def measure(self, before: Batch, after: Batch, edits: Edits) -> tuple[int, int]:
        return len(edits), len(before.positions_of(MARKED))


@kernel
def _strip_letters(
    positions: Positions,
    operations: Bytes,
    new_codes: Codes,
    codes: Codes,
    permissions: Bytes,
    is_marked: Mask,
    unmarked: Codes,
) -> int:
    """Fill the edit arrays in one call. For a batch of one row, each separate NumPy call costs about as much."""
    count = 0
    for position in find_positions(codes, is_marked):
        positions[count], operations[count], new_codes[count] = position, REPLACE, unmarked[codes[position]]
        count += permissions[position] & IMMUTABLE == 0
    return count
