"""A hash join on prefix trigrams, partitioned on disk, that finds the rows which may have a near-duplicate.

Each prefix trigram of each list becomes a 16-byte *entry*. Entries are partitioned by trigram, so the two rows of any
similar pair share at least one partition. A list with a very frequent prefix trigram is also marked as *templated*, and
that trigram gets no entry, because it would make one partition arbitrarily large.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from corpusgen.arrays.kernels import Bytes, Keys, Mask, Positions, kernel
from corpusgen.arrays.offsets import compute_offsets
from corpusgen.deduplication.ranked_sets import RankedSets, count_bits
from corpusgen.deduplication.trigrams import Trigrams
from corpusgen.system.files import replace_atomically

MIN_TEMPLATED_FREQUENCY = 48
"""The frequency, in the sample that orders the trigrams, from which a prefix trigram marks its list as templated."""
_MAX_JOINED_ENTRIES = 512
"""The maximum number of entries per trigram to compare pairwise. Above it, all of them are candidates."""
_LISTS_PER_BATCH = 1 << 14

# An entry is a header and a sketch. From its high bits down, a header has 26 bits of the trigram's hash, 8 bits of the
# set's size, 2 bits of the row's level and 28 bits of the list's index.
_HASH_SHIFT, _SIZE_SHIFT, _LEVEL_SHIFT = 38, 30, 28
_MAX_SIZE = 255
_ENTRY_BYTES = 16


@dataclass(frozen=True, eq=False)
class EntryFile:
    """A file of entries, ordered by partition."""

    path: Path
    partition_offsets: Positions

    def locate_partition(self, partition: int) -> tuple[Path, int, int]:
        """Return the path, the first entry and the entry count of `partition`."""
        start, end = self.partition_offsets[partition : partition + 2].tolist()
        return self.path, start, end - start


def write_entries(
    path: Path, batches: Iterable[tuple[Trigrams, Positions]], frequency_table: Bytes, partition_count: int
) -> tuple[EntryFile, Positions]:
    """Write the entries of trigram lists to `path`.

    Args:
        path: The file to write.
        batches: Lists, with the level (0 to 3) of each, or -1 to skip it. Lists are numbered across batches.
        frequency_table: The order of the trigrams, which must be the same for all files.
        partition_count: The number of partitions.

    Returns:
        The file, and the indices of the templated lists.
    """
    entries, partitions, templated = [np.empty((0, 2), np.uint64)], [np.empty(0, np.uint16)], [np.empty(0, np.int64)]
    first_index = 0
    for trigrams, levels in batches:
        for start in range(0, len(trigrams), _LISTS_PER_BATCH):
            stop = start + _LISTS_PER_BATCH
            sets = RankedSets.from_trigrams(trigrams.slice_lists(start, stop), frequency_table)
            batch_entries, batch_partitions, is_templated = _build_entries(
                (sets.ranks, sets.offsets, levels[start:stop]),
                sets.sketches,
                first_index + start,
                MIN_TEMPLATED_FREQUENCY << 32,
                partition_count,
            )
            entries.append(batch_entries)
            partitions.append(batch_partitions)
            templated.append(np.flatnonzero(is_templated) + first_index + start)
        first_index += len(trigrams)
    all_partitions = np.concatenate(partitions)
    with replace_atomically(path) as temporary_path:
        np.concatenate(entries).take(np.argsort(all_partitions, kind="stable"), axis=0).tofile(temporary_path)
    offsets = compute_offsets(np.bincount(all_partitions, minlength=partition_count))
    return EntryFile(path, offsets), np.concatenate(templated)


def find_candidates(locations: list[tuple[Path, int, int]], across_levels: bool) -> list[tuple[Positions, Positions]]:
    """Join the entries of one partition.

    Args:
        locations: The result of `EntryFile.locate_partition` for each file.
        across_levels: Whether only lists of different levels are compared.

    Returns:
        For each file, the sorted indices and the levels of the lists that may be similar to another candidate.
    """
    entries = np.concatenate(
        [np.fromfile(path, np.uint64, 2 * count, offset=_ENTRY_BYTES * start) for path, start, count in locations]
    ).reshape(-1, 2)
    order = np.sort(entries[:, 0] >> _HASH_SHIFT << _HASH_SHIFT | np.arange(len(entries), dtype=np.uint64))
    is_candidate = _join_entries(entries, order, across_levels)
    file_ends = np.cumsum([count for _, _, count in locations])[:-1]
    candidates = []
    for headers, mask in zip(np.split(entries[:, 0], file_ends), np.split(is_candidate, file_ends), strict=True):
        low_bits = (headers[mask] & (1 << _SIZE_SHIFT) - 1).astype(np.int64)
        indices, first = np.unique(low_bits & (1 << _LEVEL_SHIFT) - 1, return_index=True)
        candidates.append((indices, low_bits[first] >> _LEVEL_SHIFT))
    return candidates


@kernel
def _build_entries(
    sets: tuple[Positions, Positions, Positions],
    sketches: Keys,
    first_index: int,
    min_templated_rank: int,
    partition_count: int,
) -> tuple[Keys, np.ndarray, Mask]:
    ranks, offsets, levels = sets
    capacity = len(ranks) // 5 + len(sketches)
    entries, partitions = np.empty((capacity, 2), np.uint64), np.empty(capacity, np.uint16)
    is_templated, count = np.zeros(len(sketches), np.bool_), 0
    for index in range(len(sketches)):
        size = offsets[index + 1] - offsets[index]
        if levels[index] < 0 or size == 0:
            continue
        low_bits = min(size, _MAX_SIZE) << _SIZE_SHIFT | levels[index] << _LEVEL_SHIFT | first_index + index
        for position in range(offsets[index], offsets[index] + size // 5 + 1):
            if ranks[position] >= min_templated_rank:
                is_templated[index] = True
                break
            value = ranks[position] & 0xFFFFFFFF
            entries[count, 0] = np.uint64(value >> 6) << np.uint64(_HASH_SHIFT) | np.uint64(low_bits)
            entries[count, 1], partitions[count] = sketches[index], np.uint32(value) % np.uint32(partition_count)
            count += 1
    return entries[:count], partitions[:count], is_templated


@kernel
def _join_entries(entries: Keys, order: Keys, across_levels: bool) -> Mask:
    """Return a mask of the entries that pass the size and sketch filters with another entry of the same trigram."""
    is_candidate, start = np.zeros(len(entries), np.bool_), 0
    index_mask = np.uint64((1 << _HASH_SHIFT) - 1)
    sketches, sizes = np.empty(_MAX_JOINED_ENTRIES, np.uint64), np.empty(_MAX_JOINED_ENTRIES, np.int64)
    levels = np.empty(_MAX_JOINED_ENTRIES, np.int64)
    while start < len(order):
        end = start + 1
        while end < len(order) and order[end] ^ order[start] <= index_mask:
            end += 1
        if end - start > _MAX_JOINED_ENTRIES:
            for position in range(start, end):
                is_candidate[order[position] & index_mask] = True
        elif end - start > 1:
            for right in range(end - start):
                entry = order[start + right] & index_mask
                sizes[right] = np.int64(entries[entry, 0] >> np.uint64(_SIZE_SHIFT) & np.uint64(_MAX_SIZE))
                levels[right] = np.int64(entries[entry, 0] >> np.uint64(_LEVEL_SHIFT) & np.uint64(3))
                sketches[right] = entries[entry, 1]
            for right in range(1, end - start):
                for left in range(right):
                    smaller, larger = min(sizes[left], sizes[right]), max(sizes[left], sizes[right])
                    difference = count_bits(sketches[left] ^ sketches[right])
                    if (
                        (9 * difference <= smaller + larger or larger == _MAX_SIZE)
                        and 5 * smaller >= 4 * larger
                        and (levels[left] != levels[right] or not across_levels)
                    ):
                        is_candidate[order[start + left] & index_mask] = True
                        is_candidate[order[start + right] & index_mask] = True
        start = end
    return is_candidate
