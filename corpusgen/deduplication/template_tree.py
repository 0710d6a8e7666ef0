"""Similarity search among sets of frequent trigrams, such as forms and stub articles made from one template.

The prefix filter is quadratic on such sets, because even their rarest trigrams are frequent. Here each set becomes a
bit mask of its frequent trigrams. Sets that share prefix trigrams form a *cluster*, and each cluster is a binary tree
that is split on one bit per node. A node stores the union and the intersection of its masks. These give an upper bound
on the similarity of every set below the node, so a search visits few nodes and misses no match.
"""

import numpy as np
from numpy.typing import NDArray

from corpusgen.arrays.kernels import Keys, Positions, inner_kernel, kernel
from corpusgen.arrays.offsets import mark_group_starts
from corpusgen.deduplication.ranked_sets import RankedSets, count_bits, is_similar

_MAX_MASK_WORDS = 8
_MAX_LEAF_SIZE = 24
_SPLIT_SAMPLE_SIZE = 24
_MAX_STACK_SIZE = 1024
"""The search stack size. A path splits on each of 512 bits at most once, and otherwise halves its range."""

# The columns of the table of nodes. The right child follows the left one, and a leaf has `_LEFT_CHILD` 0.
_START, _END, _LEFT_CHILD, _SPLIT_BIT, _MIN_SIZE, _MAX_SURPLUS, _MAX_PRIORITY = range(7)
_COLUMN_COUNT = 7

type _Bits = NDArray[np.int16]


class TemplateTree:
    """An index of the sets that have a frequent trigram in their prefix.

    It finds the matches whose shared trigrams are all frequent. Any other match shares a rare prefix trigram.
    """

    def __init__(
        self,
        sets: RankedSets,
        priorities: Positions,
        prefix_ranks: Positions,
        prefix_sets: Positions,
        min_rank: int,
        table_size: int,
    ) -> None:
        """Index `sets`. `prefix_ranks`, all at least `min_rank`, are their frequent prefix trigrams."""
        self._sets, self._priorities, self._table_mask = sets, priorities, table_size - 1
        cells, inverse = np.unique(prefix_ranks & self._table_mask, return_inverse=True)
        cell_clusters = np.unique(_find_clusters(inverse, prefix_sets, len(cells)), return_inverse=True)[1]
        self._cells, self._cell_clusters = cells, cell_clusters
        is_first = mark_group_starts(prefix_sets)
        clusters = cell_clusters[inverse[is_first]]
        order = np.argsort(clusters, kind="stable")
        self._members = prefix_sets[is_first][order]
        self._bits = np.full(table_size, -1, dtype=np.int16)
        bit_count = _assign_bits(sets.ranks, sets.offsets, self._members, min_rank, self._bits)
        self._masks, frequent_counts = _build_masks(
            sets.ranks, sets.offsets, self._members, self._bits, min((bit_count + 63) // 64, _MAX_MASK_WORDS)
        )
        sizes = sets.sizes[self._members]
        # A set can match a query only if this surplus covers 4 times the query's size, plus 9 per missing trigram.
        values = np.column_stack((self._members, sizes, 9 * frequent_counts - 4 * sizes, priorities[self._members]))
        root_offsets = clusters[order].searchsorted(np.arange(clusters.max() + 2))
        self._nodes, self._bounds = _build_trees(self._masks, values, root_offsets)
        self._values = values

    def find_matches(
        self,
        queries: RankedSets,
        priorities: Positions,
        prefix_ranks: Positions,
        prefix_sets: Positions,
        matches: Positions,
    ) -> None:
        """Fill in `matches` for the `queries` that have none yet, given their frequent prefix trigrams."""
        cells = prefix_ranks & self._table_mask
        indices = self._cells.searchsorted(cells) % len(self._cells)
        is_probed = (self._cells[indices] == cells) & (matches[prefix_sets] < 0)
        probes = prefix_sets[is_probed] << 32 | self._cell_clusters[indices[is_probed]]
        probes = np.unique(probes[mark_group_starts(probes)])
        query_indices = probes >> 32
        masks, counts = _build_masks(queries.ranks, queries.offsets, query_indices, self._bits, self._masks.shape[1])
        roots = probes & 0xFFFFFFFF
        # Queries that descend to the same leaf visit mostly the same nodes, which then stay in the processor's cache.
        order = np.argsort(_descend_trees(masks, roots, self._nodes), kind="stable")
        _search_trees(
            (queries.ranks, queries.offsets, priorities),
            (query_indices[order], roots[order], counts[order]),
            masks[order],
            (self._sets.ranks, self._sets.offsets),
            (self._masks, self._bounds),
            (self._values, self._nodes),
            matches,
        )


@kernel
def _find_clusters(cell_indices: Positions, set_indices: Positions, cell_count: int) -> Positions:
    """Return a representative for each cell, such that the cells of one set have the same one (union-find)."""
    parents = np.arange(cell_count)
    for entry in range(1, len(cell_indices)):
        if set_indices[entry] == set_indices[entry - 1]:
            parents[_find_root(parents, cell_indices[entry])] = _find_root(parents, cell_indices[entry - 1])
    for cell in range(cell_count):
        parents[cell] = _find_root(parents, cell)
    return parents


@inner_kernel
def _find_root(parents: Positions, index: int) -> int:
    while parents[index] != index:
        parents[index] = parents[parents[index]]
        index = parents[index]
    return index


@kernel
def _assign_bits(ranks: Positions, offsets: Positions, members: Positions, min_rank: int, bits: _Bits) -> int:
    """Number the frequent trigrams in order of appearance, so that those of one cluster seldom share a bit."""
    count = 0
    for member in members:
        for position in range(offsets[member], offsets[member + 1]):
            cell = ranks[position] & len(bits) - 1
            if ranks[position] >= min_rank and bits[cell] < 0:
                bits[cell] = count % (64 * _MAX_MASK_WORDS)
                count += 1
    return count


@kernel
def _build_masks(
    ranks: Positions, offsets: Positions, set_indices: Positions, bits: _Bits, word_count: int
) -> tuple[Keys, Positions]:
    """Return the mask of each set in `set_indices`, and the number of its trigrams that have a bit."""
    masks, counts = np.zeros((len(set_indices), word_count), np.uint64), np.zeros(len(set_indices), np.int64)
    for index in range(len(set_indices)):
        for position in range(offsets[set_indices[index]], offsets[set_indices[index] + 1]):
            bit = np.int64(bits[ranks[position] & len(bits) - 1])
            if bit >= 0:
                masks[index, bit >> 6] |= np.uint64(1) << np.uint64(bit & 63)
                counts[index] += 1
    return masks, counts


@inner_kernel
def _has_bit(masks: Keys, index: int, bit: int) -> bool:
    return bool(masks[index, bit >> 6] >> np.uint64(bit & 63) & np.uint64(1))


@kernel
def _build_trees(masks: Keys, values: Positions, root_offsets: Positions) -> tuple[Positions, Keys]:
    """Reorder `masks` and `values` in place. Return the nodes, roots first, and their unions and intersections."""
    word_count, node_count = masks.shape[1], len(root_offsets) - 1
    nodes, bounds = (
        np.zeros((2 * len(masks), _COLUMN_COUNT), np.int64),
        np.zeros((2 * len(masks), 2 * word_count), np.uint64),
    )
    for node in range(node_count):
        nodes[node, _START], nodes[node, _END] = root_offsets[node], root_offsets[node + 1]
    node = 0
    while node < node_count:
        start, end = nodes[node, _START], nodes[node, _END]
        _compute_bounds(masks, values, nodes, bounds, node)
        if end - start > _MAX_LEAF_SIZE:
            bit = _select_split_bit(masks, bounds, node, start, end)
            middle = _partition_by_bit(masks, values, start, end, bit) if bit >= 0 else (start + end) // 2
            nodes[node, _LEFT_CHILD], nodes[node, _SPLIT_BIT] = node_count, max(bit, 0)
            nodes[node_count, _START], nodes[node_count, _END] = start, middle
            nodes[node_count + 1, _START], nodes[node_count + 1, _END] = middle, end
            node_count += 2
        node += 1
    return nodes[:node_count], bounds[:node_count]


@inner_kernel
def _compute_bounds(masks: Keys, values: Positions, nodes: Positions, bounds: Keys, node: int) -> None:
    start, end, word_count = nodes[node, _START], nodes[node, _END], masks.shape[1]
    for word in range(word_count):
        union = intersection = masks[start, word]
        for index in range(start, end):
            union, intersection = union | masks[index, word], intersection & masks[index, word]
        bounds[node, word], bounds[node, word_count + word] = union, intersection
    size, surplus, priority = values[start, 1], values[start, 2], values[start, 3]
    for index in range(start, end):
        size, surplus = min(size, values[index, 1]), max(surplus, values[index, 2])
        priority = max(priority, values[index, 3])
    nodes[node, _MIN_SIZE], nodes[node, _MAX_SURPLUS], nodes[node, _MAX_PRIORITY] = size, surplus, priority


@inner_kernel
def _select_split_bit(masks: Keys, bounds: Keys, node: int, start: int, end: int) -> int:
    """Return the bit that divides a sample of the node's masks most evenly, or -1 if none divides it."""
    word_count, sample_size = masks.shape[1], min(end - start, _SPLIT_SAMPLE_SIZE)
    step, best_bit, best_balance = (end - start) // sample_size, -1, 0
    for word in range(word_count):
        varying = bounds[node, word] ^ bounds[node, word_count + word]
        while varying and 5 * best_balance < 2 * sample_size:
            remaining = varying & varying - np.uint64(1)
            bit, count = 64 * word + count_bits((varying ^ remaining) - np.uint64(1)), 0
            for sample in range(sample_size):
                count += int(_has_bit(masks, start + sample * step, bit))
            if min(count, sample_size - count) > best_balance:
                best_bit, best_balance = bit, min(count, sample_size - count)
            varying = remaining
    return best_bit


@inner_kernel
def _partition_by_bit(masks: Keys, values: Positions, start: int, end: int, bit: int) -> int:
    """Move the rows without `bit` to the front of the range, and return the index of the first row with it."""
    middle = start
    for index in range(start, end):
        if not _has_bit(masks, index, bit):
            for word in range(masks.shape[1]):
                masks[index, word], masks[middle, word] = masks[middle, word], masks[index, word]
            for column in range(values.shape[1]):
                values[index, column], values[middle, column] = values[middle, column], values[index, column]
            middle += 1
    return middle


@kernel
def _descend_trees(masks: Keys, roots: Positions, nodes: Positions) -> Positions:
    """Return the start of the leaf that each mask reaches from its root by following its own bits."""
    starts = np.empty(len(roots), np.int64)
    for index in range(len(roots)):
        node = roots[index]
        while nodes[node, _LEFT_CHILD]:
            node = nodes[node, _LEFT_CHILD] + int(_has_bit(masks, index, nodes[node, _SPLIT_BIT]))
        starts[index] = nodes[node, _START]
    return starts


@kernel
def _search_trees(
    queries: tuple[Positions, Positions, Positions],
    probes: tuple[Positions, Positions, Positions],
    probe_masks: Keys,
    sets: tuple[Positions, Positions],
    mask_tables: tuple[Keys, Keys],
    value_tables: tuple[Positions, Positions],
    matches: Positions,
) -> None:
    query_ranks, query_offsets, query_priorities = queries
    probe_queries, probe_roots, probe_counts = probes
    ranks, offsets = sets
    masks, bounds = mask_tables
    values, nodes = value_tables
    word_count, stack = masks.shape[1], np.empty(_MAX_STACK_SIZE, np.int64)
    for probe in range(len(probe_queries)):
        query = probe_queries[probe]
        size, priority = query_offsets[query + 1] - query_offsets[query], query_priorities[query]
        surplus = 9 * probe_counts[probe] - 4 * size
        stack[0], depth = probe_roots[probe], 1
        while depth and matches[query] < 0:
            depth -= 1
            node = stack[depth]
            query_only = node_only = 0
            for word in range(word_count):
                mask, intersection = probe_masks[probe, word], bounds[node, word_count + word]
                query_only += count_bits(mask ^ mask & bounds[node, word])
                node_only += count_bits(intersection ^ intersection & mask)
            if (
                surplus - 9 * query_only < 4 * nodes[node, _MIN_SIZE]
                or nodes[node, _MAX_SURPLUS] - 9 * node_only < 4 * size
                or nodes[node, _MAX_PRIORITY] <= priority
            ):
                continue
            if nodes[node, _LEFT_CHILD]:
                # The child that agrees with the query is more likely to hold a match, so it is visited first.
                side = int(_has_bit(probe_masks, probe, nodes[node, _SPLIT_BIT]))
                stack[depth], stack[depth + 1] = nodes[node, _LEFT_CHILD] + 1 - side, nodes[node, _LEFT_CHILD] + side
                depth += 2
                continue
            for index in range(nodes[node, _START], nodes[node, _END]):
                query_only = 0
                for word in range(word_count):
                    query_only += count_bits(probe_masks[probe, word] ^ probe_masks[probe, word] & masks[index, word])
                if (
                    surplus - 9 * query_only >= 4 * values[index, 1]
                    and values[index, 3] > priority
                    and is_similar(query_ranks, query_offsets, query, ranks, offsets, values[index, 0])
                ):
                    matches[query] = values[index, 0]
                    break
