"""Trigram sets sorted rarest first, and the Jaccard similarity test.

Two sets are *similar* if their Jaccard similarity is at least 0.8, that is, if 9 * shared >= 4 * (sum of sizes). If all
sets are sorted in one order, the first element that two similar sets share lies in the *prefix* of both: the first
fifth plus one element (the prefix filter of Chaudhuri, Ganti and Kaushik). The order affects only speed.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from corpusgen.arrays.kernels import Bytes, Keys, Positions, inner_kernel, kernel
from corpusgen.arrays.offsets import expand_ranges
from corpusgen.deduplication.trigrams import Hashes, Trigrams

MAX_EXACT_FREQUENCY = 128
"""A *frequency* is a count up to this value, and grows logarithmically above it, so that it fits in a byte."""
_MAX_COUNT = 0xFFFF
_MAX_TABLE_BITS = 23
_SETS_PER_SORT = 4096
"""The number of sets in a sort batch, which fits in the CPU cache."""


def build_frequency_table(hashes: Hashes) -> Bytes:
    """Return a table of the frequency of each trigram in `hashes`, indexed by its low bits. Collisions are summed."""
    counts = np.zeros(1 << min(len(hashes).bit_length() + 1, _MAX_TABLE_BITS), dtype=np.uint16)
    _count_hashes(hashes, counts)
    is_large = counts > MAX_EXACT_FREQUENCY
    counts[is_large] = MAX_EXACT_FREQUENCY + 1 + 8 * np.log2(counts[is_large] / MAX_EXACT_FREQUENCY)
    return counts.astype(np.uint8)


@dataclass(frozen=True, eq=False)
class RankedSets:
    """Sets of trigrams. Set `i` is `ranks[offsets[i]:offsets[i + 1]]`, sorted. A rank is `frequency << 32 | hash`."""

    ranks: Positions
    offsets: Positions
    sketches: Keys
    """64 bits per set, of which each trigram flips one, so two sets differ in at most as many bits as trigrams."""

    @classmethod
    def from_trigrams(cls, trigrams: Trigrams, frequency_table: Bytes) -> Self:
        """Sort each list of `trigrams` by `frequency_table`, and remove its repeats."""
        # `np.require` copies a memory-mapped array, for which Numba would compile a read-only specialization.
        ranks = _pack_ranks(np.require(trigrams.hashes, requirements="W"), trigrams.offsets, frequency_table)
        for batch in np.split(ranks, trigrams.offsets[_SETS_PER_SORT:-1:_SETS_PER_SORT]):
            batch.sort()
        return cls(*_remove_repeats(ranks, trigrams.offsets))

    @property
    def sizes(self) -> Positions:
        return np.diff(self.offsets)

    def extract_prefixes(self) -> tuple[Positions, Positions]:
        """Return the ranks in all prefixes, and the set index of each."""
        lengths = np.minimum(self.sizes // 5 + 1, self.sizes)
        positions = expand_ranges(self.offsets[:-1], self.offsets[:-1] + lengths)
        return self.ranks[positions], np.repeat(np.arange(len(lengths)), lengths)


@inner_kernel
def count_bits(value: np.uint64) -> int:
    """Return the number of set bits. LLVM compiles this idiom to one instruction, without a branch."""
    value -= value >> np.uint64(1) & np.uint64(0x5555555555555555)
    value = (value & np.uint64(0x3333333333333333)) + (value >> np.uint64(2) & np.uint64(0x3333333333333333))
    value = value + (value >> np.uint64(4)) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return int(np.int64(value * np.uint64(0x0101010101010101) >> np.uint64(56)))


@inner_kernel
def is_similar(
    left_ranks: Positions,
    left_offsets: Positions,
    left: int,
    right_ranks: Positions,
    right_offsets: Positions,
    right: int,
) -> bool:
    """Return whether set `left` of the first two arrays is similar to set `right` of the other two."""
    left_position, left_end = left_offsets[left], left_offsets[left + 1]
    right_position, right_end = right_offsets[right], right_offsets[right + 1]
    total_size, shared_count = left_end - left_position + right_end - right_position, 0
    while left_position < left_end and right_position < right_end:
        left_rank, right_rank = left_ranks[left_position], right_ranks[right_position]
        shared_count += int(left_rank == right_rank)
        left_position += int(left_rank <= right_rank)
        right_position += int(left_rank >= right_rank)
    return bool(9 * shared_count >= 4 * total_size)


@kernel
def _count_hashes(hashes: Hashes, counts: NDArray[np.uint16]) -> None:
    for value in hashes:
        cell = value & len(counts) - 1
        counts[cell] += counts[cell] < _MAX_COUNT


@kernel
def _pack_ranks(hashes: Hashes, offsets: Positions, frequency_table: Bytes) -> Positions:
    """Return the rank of each trigram, with its set's index within the sort batch in the high bits."""
    ranks = np.empty(len(hashes), dtype=np.int64)
    for index in range(len(offsets) - 1):
        high_bits = index % _SETS_PER_SORT << 40
        for position in range(np.uint64(offsets[index]), np.uint64(offsets[index + 1])):
            value = np.int64(hashes[position])
            ranks[position] = high_bits | np.int64(frequency_table[value & len(frequency_table) - 1]) << 32 | value
    return ranks


@kernel
def _remove_repeats(ranks: Positions, offsets: Positions) -> tuple[Positions, Positions, Keys]:
    """Compact the sorted result of `_pack_ranks` in place, and return it with new offsets and the sketches."""
    new_offsets, sketches = np.zeros(len(offsets), dtype=np.int64), np.empty(len(offsets) - 1, dtype=np.uint64)
    count = np.uint64(0)
    for index in range(len(sketches)):
        previous, sketch = -1, np.uint64(0)
        for position in range(np.uint64(offsets[index]), np.uint64(offsets[index + 1])):
            rank = ranks[position] & 0xFF_FFFF_FFFF
            ranks[count] = rank
            count += np.uint64(rank != previous)
            sketch ^= np.uint64(rank != previous) << np.uint64(rank >> 26 & 63)
            previous = rank
        new_offsets[index + 1], sketches[index] = count, sketch
    return ranks[:count], new_offsets, sketches
