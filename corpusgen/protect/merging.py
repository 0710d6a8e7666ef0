"""Merging of the ranges of several detectors into sorted, disjoint spans."""

from collections.abc import Iterable, Iterator

import numpy as np
import regex

from corpusgen.arrays.kernels import Codes, Mask, Positions, kernel
from corpusgen.arrays.texts import Texts
from corpusgen.arrays.unicode import JOINS_NEXT, JOINS_PREVIOUS, PROPERTIES, Properties
from corpusgen.text.spans import Spans

type Ranges = tuple[Positions, Positions]
"""Start and end positions."""

_MAX_POSITION = 1 << 62

NO_SPANS = Spans.create_empty()
NO_RANGES: Ranges = NO_SPANS.start, NO_SPANS.end


def create_ranges(pairs: Iterable[tuple[int, int]]) -> Ranges:
    """Convert (start, end) pairs to a pair of position arrays."""
    if not (pair_list := list(pairs)):
        return NO_RANGES
    start, end = np.array(pair_list, dtype=np.int64).T.copy()
    return start, end


def concatenate_ranges(left: Ranges, right: Ranges) -> Ranges:
    """Return the ranges of `left` followed by those of `right`."""
    if not (len(left[0]) and len(right[0])):
        return left if len(left[0]) else right
    return np.concatenate((left[0], right[0])), np.concatenate((left[1], right[1]))


def find_matches_in_rows(texts: Texts, positions: Positions, pattern: regex.Pattern[str]) -> Iterator[tuple[int, int]]:
    """Yield the (start, end) of each match of `pattern` in the rows that contain one of `positions`."""
    for row in np.unique(texts.find_rows(positions)).tolist():
        row_start = int(texts.offsets[row])
        yield from ((row_start + match.start(), row_start + match.end()) for match in pattern.finditer(texts[row]))


def create_spans(ranges: Ranges, kind: str, frozen: bool) -> Spans:
    """Return `ranges` as spans of one `kind`."""
    if not (count := len(ranges[0])):
        return NO_SPANS
    is_frozen = np.empty(count, np.bool_)
    is_frozen.fill(frozen)
    return Spans(*ranges, np.zeros(count, np.int64), is_frozen, (kind,))


def merge_spans(texts: Texts, layers: Iterable[Spans]) -> Spans:
    """Return the union of several layers of spans, extended to whole grapheme clusters.

    A frozen span splits the unfrozen spans that it overlaps. Other overlapping spans become one, whose kind is that
    of the earliest span, then of the longest, then of the earliest layer.

    Args:
        texts: The rows that the spans index.
        layers: Spans, which may be unsorted and may overlap within a layer.

    Returns:
        Sorted, disjoint, non-empty spans.
    """
    if not (layers := [layer for layer in layers if len(layer.start)]):
        return NO_SPANS
    spans = layers[0] if len(layers) == 1 else _concatenate_layers(layers)
    if _is_normalized(texts.codes, texts.offsets, spans.start, spans.end, PROPERTIES):
        return spans
    spans = _extend_to_clusters(texts, spans.select(np.lexsort((-spans.end, spans.start))))
    start, end, heads = _resolve_overlaps(spans.start, spans.end, spans.frozen)
    return Spans(start, end, spans.kind[heads], spans.frozen[heads], spans.kinds)


def is_covered(spans: Spans, positions: Positions) -> Mask:
    """Return whether each of `positions` lies inside one of `spans`."""
    return np.searchsorted(spans.start, positions, side="right") > np.searchsorted(spans.end, positions, side="right")


def _concatenate_layers(layers: list[Spans]) -> Spans:
    kinds = tuple(dict.fromkeys(kind for layer in layers for kind in layer.kinds))
    kind_maps = (np.array([kinds.index(kind) for kind in layer.kinds], dtype=np.int64) for layer in layers)
    return Spans(
        np.concatenate([layer.start for layer in layers]),
        np.concatenate([layer.end for layer in layers]),
        np.concatenate([kind_map[layer.kind] for kind_map, layer in zip(kind_maps, layers, strict=True)]),
        np.concatenate([layer.frozen for layer in layers]),
        kinds,
    )


def _extend_to_clusters(texts: Texts, spans: Spans) -> Spans:
    """Return the non-empty `spans`, extended to whole grapheme clusters."""
    spans = spans.select(spans.start < spans.end)
    edges = np.concatenate((spans.start, spans.end))
    if not _is_inside_cluster(texts.codes, texts.offsets, edges, PROPERTIES).any():
        return spans
    breaks = np.flatnonzero(
        ~_is_inside_cluster(texts.codes, texts.offsets, np.arange(len(texts.codes) + 1), PROPERTIES)
    )
    start = breaks[np.searchsorted(breaks, spans.start, side="right") - 1]
    return spans.with_positions(start, breaks[np.searchsorted(breaks, spans.end)])


@kernel
def _resolve_overlaps(start: Positions, end: Positions, frozen: Mask) -> tuple[Positions, Positions, Positions]:
    """Return disjoint ranges for non-empty spans sorted by start, and the index of the span that labels each."""
    frozen_heads, frozen_end = _merge_overlaps(start, end, frozen, True)
    other_heads, other_end = _merge_overlaps(start, end, frozen, False)
    capacity = 2 * len(frozen_heads) + len(other_heads)
    new_start, new_end, heads = np.empty(capacity, np.int64), np.empty(capacity, np.int64), np.empty(capacity, np.int64)
    count = other = position = 0
    for index in range(len(frozen_heads) + 1):
        gap_end = start[frozen_heads[index]] if index < len(frozen_heads) else _MAX_POSITION
        # The unfrozen spans are clipped to the gap before each frozen one.
        while other < len(other_heads) and start[other_heads[other]] < gap_end:
            first, last = max(start[other_heads[other]], position), min(other_end[other], gap_end)
            if first < last:
                new_start[count], new_end[count], heads[count] = first, last, other_heads[other]
                count += 1
            if other_end[other] > gap_end:
                break
            other += 1
        if index < len(frozen_heads):
            position = frozen_end[index]
            new_start[count], new_end[count], heads[count] = gap_end, position, frozen_heads[index]
            count += 1
    return new_start[:count], new_end[:count], heads[:count]


@kernel
def _merge_overlaps(start: Positions, end: Positions, frozen: Mask, is_frozen: bool) -> tuple[Positions, Positions]:
    """Return the first span and the end of each overlapping group, among the spans whose flag is `is_frozen`."""
    heads, group_end, count = np.empty(len(start), np.int64), np.empty(len(start), np.int64), 0
    for span in range(len(start)):
        if frozen[span] != is_frozen:
            continue
        if count and start[span] < group_end[count - 1]:
            group_end[count - 1] = max(group_end[count - 1], end[span])
        else:
            heads[count], group_end[count] = span, end[span]
            count += 1
    return heads[:count], group_end[:count]


@kernel
def _is_inside_cluster(codes: Codes, offsets: Positions, edges: Positions, properties: Properties) -> Mask:
    """Return whether a boundary before each position might split a grapheme cluster."""
    is_inside = np.zeros(len(edges), dtype=np.bool_)
    for index, position in enumerate(edges):
        if 0 < position < len(codes):
            before, after = codes[position - 1], codes[position]
            if properties[after] & JOINS_PREVIOUS or properties[before] & JOINS_NEXT or (before == 13 and after == 10):
                is_inside[index] = offsets[np.searchsorted(offsets, position)] != position
    return is_inside


@kernel
def _is_normalized(codes: Codes, offsets: Positions, start: Positions, end: Positions, properties: Properties) -> bool:
    """Return whether the ranges are sorted, disjoint, non-empty and aligned to grapheme clusters."""
    splits_start = _is_inside_cluster(codes, offsets, start, properties)
    splits_end = _is_inside_cluster(codes, offsets, end, properties)
    for index in range(len(start)):
        if (
            splits_start[index]
            or splits_end[index]
            or end[index] <= start[index]
            or (index and start[index] < end[index - 1])
        ):
            return False
    return True
