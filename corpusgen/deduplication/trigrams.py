"""Rows as lists of hashed word trigrams.

A word is a maximal run of letters, in lowercase and without Romanian marks, so digits and punctuation are ignored. A
row of one or two words has those words as its only trigram. A row without words has none.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from corpusgen.arrays.kernels import Keys, Mask, Positions, kernel
from corpusgen.arrays.offsets import compute_offsets, expand_ranges
from corpusgen.arrays.texts import Texts
from corpusgen.arrays.unicode import FOLDED
from corpusgen.arrays.words import build_letter_table, hash_words
from corpusgen.system.files import replace_atomically

type Hashes = NDArray[np.uint32]

_LETTERS = build_letter_table(FOLDED)
_SECOND_MULTIPLIER, _THIRD_MULTIPLIER = np.uint64(0xC2B2AE3D27D4EB4F), np.uint64(0x165667B19E3779F9)


@dataclass(frozen=True, eq=False)
class Trigrams:
    """Lists of trigrams. List `i` is `hashes[offsets[i]:offsets[i + 1]]`, and belongs to row `row_indices[i]`.

    A list is in text order and may have repeats. A row may have several lists, such as with and without a trap.
    """

    hashes: Hashes
    offsets: Positions
    row_indices: Positions

    def __len__(self) -> int:
        return len(self.row_indices)

    @classmethod
    def from_texts(cls, texts: Texts, first_row_index: int = 0) -> Self:
        """Hash the trigrams of `texts`, whose rows are numbered from `first_row_index`."""
        hashes, offsets = _hash_trigrams(*hash_words(texts.codes, texts.offsets, _LETTERS))
        return cls(hashes, offsets, np.arange(len(texts)) + first_row_index)

    @classmethod
    def from_batches(cls, batches: Sequence[Trigrams]) -> Self:
        """Concatenate `batches`, which may be empty."""
        hashes = np.concatenate([np.empty(0, np.uint32), *(batch.hashes for batch in batches)])
        sizes = np.concatenate([np.empty(0, np.int64), *(np.diff(batch.offsets) for batch in batches)])
        row_indices = np.concatenate([np.empty(0, np.int64), *(batch.row_indices for batch in batches)])
        return cls(hashes, compute_offsets(sizes), row_indices)

    @classmethod
    def from_file(cls, path: Path, first_row_index: int = 0) -> Self:
        """Memory-map a file written by `write_file`, and add `first_row_index` to its row indices."""
        with pa.memory_map(str(path)) as file:
            lists, row_indices = pa.ipc.open_file(file).get_batch(0).columns
        offsets = lists.offsets.to_numpy().astype(np.int64)
        return cls(lists.values.to_numpy(), offsets, row_indices.to_numpy().astype(np.int64) + first_row_index)

    def write_file(self, path: Path) -> None:
        """Write the lists to `path` atomically."""
        lists = pa.ListArray.from_arrays(self.offsets.astype(np.int32), self.hashes)
        batch = pa.record_batch({"hashes": lists, "row": self.row_indices.astype(np.uint32)})
        with replace_atomically(path) as temporary_path, pa.ipc.new_file(str(temporary_path), batch.schema) as writer:
            writer.write(batch)

    def select_lists(self, selection: Mask | Positions) -> Trigrams:
        """Return a copy of the lists in `selection`, a mask or an array of list indices."""
        start, end = self.offsets[:-1][selection], self.offsets[1:][selection]
        hashes = self.hashes[expand_ranges(start, end)]
        return Trigrams(hashes, compute_offsets(end - start), self.row_indices[selection])

    def slice_lists(self, start: int, stop: int) -> Trigrams:
        """Return a view of the lists from index `start` to `stop`."""
        offsets = self.offsets[start : stop + 1]
        hashes = self.hashes[offsets[0] : offsets[-1]]
        return replace(self, hashes=hashes, offsets=offsets - offsets[0], row_indices=self.row_indices[start:stop])


@kernel
def _hash_trigrams(word_hashes: Keys, word_offsets: Positions) -> tuple[Hashes, Positions]:
    hashes, offsets = np.empty(len(word_hashes), dtype=np.uint32), np.zeros(len(word_offsets), dtype=np.int64)
    count = 0
    for row in range(len(word_offsets) - 1):
        first, last = word_offsets[row], word_offsets[row + 1]
        previous = second_previous = np.uint64(0)
        for word in range(first, last):
            value = word_hashes[word] + previous * _SECOND_MULTIPLIER + second_previous * _THIRD_MULTIPLIER
            hashes[count] = value >> np.uint64(32)
            count += word >= min(first + 2, last - 1)
            previous, second_previous = word_hashes[word], previous
        offsets[row + 1] = count
    return hashes[:count], offsets
