"""Operations on offsets, positions and ranges of flat arrays."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from corpusgen.arrays.kernels import Bytes, Codes, Keys, Mask, Positions, inner_kernel, kernel, register_fallback

_BLOCK_SIZE = 32
_UNROLL_COUNT = 4
_MAX_RANGE_END = 0x400
_MIN_PREFILTERED_LENGTH = 512

# Multiplying a power of two by a de Bruijn sequence moves a unique pattern into the top five bits.
_DE_BRUIJN = 0x077CB531
_BIT_INDICES = np.argsort([(_DE_BRUIJN << bit & 0xFFFFFFFF) >> 27 for bit in range(32)])


def compute_offsets(lengths: NDArray[np.integer[Any]]) -> Positions:
    """Compute the offsets of consecutive segments.

    Args:
        lengths: The length of each segment.

    Returns:
        The start of each segment, followed by the end of the last one.
    """
    offsets = np.zeros(len(lengths) + 1, dtype=np.int64)
    np.add.accumulate(lengths, out=offsets[1:], dtype=np.int64)
    return offsets


def expand_ranges(start: Positions, end: Positions) -> Positions:
    """List every position of some ranges, in order.

    Args:
        start: The first position of each range.
        end: The exclusive end of each range.

    Returns:
        The concatenated positions.
    """
    offsets = compute_offsets(end - start)
    return np.arange(offsets[-1]) + np.repeat(start - offsets[:-1], end - start)


def expand_segment_indices(offsets: Positions) -> Positions:
    """Compute the segment index of every element.

    Args:
        offsets: The offsets of consecutive segments.

    Returns:
        One index per element.
    """
    return np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))


def mark_group_starts(values: Positions | Keys) -> Mask:
    """Mark the first element of each group of equal consecutive values.

    Args:
        values: The values, usually sorted.

    Returns:
        A mask that is true where a value differs from the previous one.
    """
    is_group_start = np.ones(len(values), dtype=np.bool_)
    np.not_equal(values[1:], values[:-1], out=is_group_start[1:])
    return is_group_start


@kernel
def find_segment_indices(offsets: Positions, positions: Positions) -> Positions:
    """Find the segment that contains each position.

    Args:
        offsets: The offsets of consecutive segments.
        positions: The positions, in any order. Sorted positions are fastest.

    Returns:
        One segment index per position.
    """
    indices = np.empty(len(positions), dtype=np.int64)
    segment, last = 0, len(offsets) - 2
    for index in range(len(positions)):
        position = positions[index]
        if position < offsets[segment]:
            segment = 0
            upper = last
            while segment < upper:
                middle = (segment + upper + 1) // 2
                if offsets[middle] <= position:
                    segment = middle
                else:
                    upper = middle - 1
        while segment < last and offsets[segment + 1] <= position:
            segment += 1
        indices[index] = segment
    return indices


@inner_kernel
def copy_range(destination: NDArray[Any], destination_start: int, source: NDArray[Any], start: int, count: int) -> None:
    """Copy `count` elements between two arrays inside a kernel, faster than a slice assignment does."""
    # Unsigned indices need no check for negative values, so the loop is vectorized.
    for index in range(count):
        destination[np.uint64(destination_start + index)] = source[np.uint64(start + index)]


@kernel
def delete_positions(codes: Codes, positions: Positions) -> Codes:
    """Delete elements from an array.

    Args:
        codes: The array.
        positions: The sorted, distinct positions to delete.

    Returns:
        A new array of the remaining elements.
    """
    retained = np.empty(len(codes) - len(positions), dtype=np.uint32)
    for count in range(len(positions) + 1):
        first, last = (
            positions[count - 1] + 1 if count else 0,
            positions[count] if count < len(positions) else len(codes),
        )
        copy_range(retained, first - count, codes, first, last - first)
    return retained


@kernel
def find_positions_outside(values: Codes | Bytes, low: int, high: int, other_low: int, other_high: int) -> Positions:
    """Find the values that are in neither `range(low, high)` nor `range(other_low, other_high)`.

    Returns:
        Their positions, in order.
    """
    positions = np.empty(len(values) + _UNROLL_COUNT, dtype=np.int64)
    count, blocks_end = np.uint64(0), len(values) - len(values) % _BLOCK_SIZE
    width, other_width = np.uint32(high - low), np.uint32(other_high - other_low)
    for start in range(0, blocks_end, _BLOCK_SIZE):
        # This loop has no branch and a constant length, so it is vectorized.
        mask = np.uint32(0)
        for bit in range(_BLOCK_SIZE):
            value = np.int64(values[np.uint64(start + bit)])
            is_outside = (np.uint32(value - low) >= width) & (np.uint32(value - other_low) >= other_width)
            mask = np.uint32(mask | np.uint32(is_outside) << np.uint32(bit))
        bits = np.int64(mask)
        while bits:
            # Writing a fixed number of positions is faster than a mispredicted branch on their count.
            for _ in range(_UNROLL_COUNT):
                positions[count] = start + _BIT_INDICES[(bits & -bits) * _DE_BRUIJN >> 27 & 31]
                count += np.uint64(bits != 0)
                bits &= bits - 1
    for position in range(blocks_end, len(values)):
        positions[count] = position
        count += np.uint64(not (low <= values[position] < high or other_low <= values[position] < other_high))
    return positions[:count]


@kernel
def find_positions(codes: Codes, table: Mask) -> Positions:
    """Find the code points that are true in a lookup table.

    Args:
        codes: The code points to search.
        table: A mask indexed by code point. The search is fastest if it is false for the space and `e`.

    Returns:
        The matching positions, in order.
    """
    count = np.uint64(0)
    if len(codes) < _MIN_PREFILTERED_LENGTH:
        positions = np.arange(len(codes))
    else:
        # Most text is in two ranges of code points around the space and `e` or, if those merge, the space and `ă`.
        low, high = _find_false_range(table, 0x20)
        other_low, other_high = _find_false_range(table, 0x65 if high <= 0x65 else 0x103)
        positions = find_positions_outside(codes, low, high, other_low, other_high)
    for position in positions:
        positions[count] = position
        count += np.uint64(table[codes[np.uint64(position)]])
    return positions[:count].copy()


@register_fallback(find_positions)
def _find_positions_with_numpy(codes: Codes, table: Mask) -> Positions:
    return np.flatnonzero(table.take(codes))


@inner_kernel
def _find_false_range(table: Mask, code: int) -> tuple[int, int]:
    low = high = code
    while low > 0 and not table[low - 1]:
        low -= 1
    while high < _MAX_RANGE_END and not table[high]:
        high += 1
    return low, high
