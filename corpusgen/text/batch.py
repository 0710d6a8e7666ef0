"""A batch of rows in a pipeline, with its input, target and clean text aligned."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from corpusgen.arrays.hashing import compute_keys
from corpusgen.arrays.kernels import Bytes, Codes, Mask, Positions, kernel
from corpusgen.arrays.offsets import find_positions
from corpusgen.arrays.randomness import RowRandom
from corpusgen.arrays.texts import Texts
from corpusgen.text.permissions import FROZEN, IMMUTABLE, compute_edit_permissions
from corpusgen.text.spans import Spans

type Origins = NDArray[np.int32]


@dataclass(frozen=True, eq=False)
class Batch:
    """Aligned rows. `input`, `target` and `edit_permissions` share positions; a transform must not modify them."""

    input: Texts
    target: Texts
    edit_permissions: Bytes
    """The flags of `corpusgen.text.permissions`, for each position."""

    clean: Texts
    spans: Spans
    """The protected spans, as positions of `clean`."""
    origin: Origins
    """For each position, the corresponding position in `clean`, or the negated number of the step that inserted it."""
    changed_by: Bytes
    """For each position of `clean`, the number of the last step to change or delete its target, or 0."""
    steps: tuple[str, ...]
    """The names of the steps applied so far, numbered from 1."""

    ids: Texts
    doc_ids: Texts
    noisy: Texts | None
    """The observed noisy text of each row, if the source has it."""

    @classmethod
    def from_texts(
        cls, clean: Texts, spans: Spans, ids: Texts, doc_ids: Texts | None = None, noisy: Texts | None = None
    ) -> Self:
        """Create a batch to which no step has been applied.

        Args:
            clean: The canonical rows.
            spans: The protected spans of `clean`.
            ids: The id of each row.
            doc_ids: The document id of each row. None makes each row its own document.
            noisy: The observed noisy text of each row.

        Returns:
            The batch.
        """
        size = len(clean.codes)
        return cls(
            input=clean,
            target=clean,
            edit_permissions=compute_edit_permissions(clean, spans),
            clean=clean,
            spans=spans,
            origin=np.arange(size, dtype=np.int32),
            changed_by=np.zeros(size, dtype=np.uint8),
            steps=(),
            ids=ids,
            doc_ids=ids if doc_ids is None else doc_ids,
            noisy=noisy,
        )

    @classmethod
    def from_table(cls, rows: pa.Table) -> Self:
        """Create a batch from the columns `id`, `doc_id`, `clean`, `protected` and optionally `noisy`."""
        clean, ids, doc_ids = (Texts.from_arrow(rows[name]) for name in ("clean", "id", "doc_id"))
        noisy = Texts.from_arrow(rows["noisy"]) if "noisy" in rows.column_names else None
        return cls.from_texts(clean, Spans.from_arrow(rows["protected"], clean), ids, doc_ids, noisy)

    def __len__(self) -> int:
        return len(self.input.offsets) - 1

    def replace_fields(self, **changes: Any) -> Batch:
        """Return a copy with other values for some fields, in a tenth of the time of `dataclasses.replace`."""
        batch = object.__new__(Batch)
        batch.__dict__.update(self.__dict__, **changes)
        return batch

    def create_random(self, seed: int) -> RowRandom:
        """Create the random number generator of these rows for `seed`."""
        row_keys = compute_keys(self.ids)
        return RowRandom(row_keys, row_keys if self.doc_ids is self.ids else compute_keys(self.doc_ids), str(seed))

    def positions_of(self, table: Mask) -> Positions:
        """Find the input characters that are in a set and whose marks may change.

        Args:
            table: A mask indexed by code point, from `corpusgen.romanian.letters.membership`.

        Returns:
            The sorted positions.
        """
        return _find_permitted_positions(self.input.codes, self.edit_permissions, table, IMMUTABLE)

    def free_positions_of(self, table: Mask) -> Positions:
        """Find the input characters that are in a set and that permit every edit.

        Args:
            table: A mask indexed by code point, from `corpusgen.romanian.letters.membership`.

        Returns:
            The sorted positions.
        """
        return _find_permitted_positions(self.input.codes, self.edit_permissions, table, 0xFF)

    def restrict_to_rows(self, row_mask: Mask) -> Batch:
        """Return a batch in which every row that is false in `row_mask` is frozen."""
        skipped = np.repeat(np.where(row_mask, np.uint8(0), np.uint8(FROZEN)), self.input.lengths)
        return self.replace_fields(edit_permissions=self.edit_permissions | skipped)

    def count_unfrozen_characters(self) -> Positions:
        """Count each row's characters outside frozen spans, which are the denominator of `cer`."""
        return count_unfrozen_per_row(self.edit_permissions, self.input.offsets)


@kernel
def _find_permitted_positions(codes: Codes, edit_permissions: Bytes, table: Mask, forbidden_flags: int) -> Positions:
    positions = find_positions(codes, table)
    count = np.uint64(0)
    for position in positions:
        positions[count] = position
        count += np.uint64(edit_permissions[np.uint64(position)] & forbidden_flags == 0)
    return positions[:count]


@kernel
def count_unfrozen_per_row(edit_permissions: Bytes, offsets: Positions) -> Positions:
    """Run `Batch.count_unfrozen_characters` inside a kernel."""
    lengths = np.empty(len(offsets) - 1, dtype=np.int64)
    for row in range(len(lengths)):
        count = 0
        for position in range(np.uint64(offsets[row]), np.uint64(offsets[row + 1])):
            count += edit_permissions[position] & FROZEN == 0
        lengths[row] = count
    return lengths
