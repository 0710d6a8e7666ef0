"""Exact in-memory search for rows with similar trigram sets."""

import numpy as np

from corpusgen.arrays.kernels import Keys, Positions, kernel
from corpusgen.deduplication.ranked_sets import (
    MAX_EXACT_FREQUENCY,
    RankedSets,
    build_frequency_table,
    count_bits,
    is_similar,
)
from corpusgen.deduplication.template_tree import TemplateTree
from corpusgen.deduplication.trigrams import Trigrams

MAX_RARE_FREQUENCY = MAX_EXACT_FREQUENCY
"""The maximum frequency of a trigram in the inverted index. More frequent ones are stored in a `TemplateTree`."""
_QUERIES_PER_BATCH = 1 << 16


class TrigramIndex:
    """An index of trigram lists, each with a priority. A query matches only lists of a higher priority than its own."""

    def __init__(self, trigrams: Trigrams, priorities: Positions) -> None:
        self._priorities = priorities
        self._frequency_table = build_frequency_table(trigrams.hashes)
        self._sets = sets = RankedSets.from_trigrams(trigrams, self._frequency_table)
        self._min_frequent_rank = MAX_RARE_FREQUENCY + 1 << 32
        ranks, set_indices = sets.extract_prefixes()
        is_rare = ranks < self._min_frequent_rank
        order = np.flatnonzero(is_rare)[np.argsort(ranks[is_rare], kind="stable")]
        self._entry_ranks, self._entry_sets = ranks[order], set_indices[order]
        self._entry_sketches = sets.sketches[self._entry_sets]
        self._tree = None
        if not is_rare.all():
            prefixes = ranks[~is_rare], set_indices[~is_rare]
            self._tree = TemplateTree(sets, priorities, *prefixes, self._min_frequent_rank, len(self._frequency_table))

    def find_matches(self, queries: Trigrams, priorities: Positions) -> Positions:
        """Return, for each list of `queries`, the index of one similar list of a higher priority, or -1."""
        matches = np.full(len(queries), -1)
        for start in range(0, len(queries), _QUERIES_PER_BATCH):
            batch = slice(start, start + _QUERIES_PER_BATCH)
            sets = RankedSets.from_trigrams(queries.slice_lists(batch.start, batch.stop), self._frequency_table)
            ranks, set_indices = sets.extract_prefixes()
            is_frequent = ranks >= self._min_frequent_rank
            # A trigram of frequency 0 does not occur in the index.
            is_probed = ~is_frequent & (ranks >= 1 << 32)
            _scan_entries(
                (sets.ranks, sets.offsets, priorities[batch]),
                sets.sketches,
                (ranks[is_probed], set_indices[is_probed], self._entry_ranks.searchsorted(ranks[is_probed])),
                (self._sets.ranks, self._sets.offsets, self._priorities),
                (self._entry_ranks, self._entry_sets),
                self._entry_sketches,
                matches[batch],
            )
            if self._tree:
                prefixes = ranks[is_frequent], set_indices[is_frequent]
                self._tree.find_matches(sets, priorities[batch], *prefixes, matches[batch])
        return matches


@kernel
def _scan_entries(
    queries: tuple[Positions, Positions, Positions],
    query_sketches: Keys,
    probes: tuple[Positions, Positions, Positions],
    sets: tuple[Positions, Positions, Positions],
    entries: tuple[Positions, Positions],
    entry_sketches: Keys,
    matches: Positions,
) -> None:
    """Compare each query with the sets whose prefix has one of its prefix trigrams, and write a match to `matches`."""
    query_ranks, query_offsets, query_priorities = queries
    probe_ranks, probe_queries, first_entries = probes
    ranks, offsets, priorities = sets
    entry_ranks, entry_sets = entries
    for probe in range(len(probe_ranks)):
        query, entry = probe_queries[probe], first_entries[probe]
        size = query_offsets[query + 1] - query_offsets[query]
        while matches[query] < 0 and entry < len(entry_ranks) and entry_ranks[entry] == probe_ranks[probe]:
            # Similar sets differ in at most a quarter as many trigrams as either of them has.
            if (
                4 * count_bits(entry_sketches[entry] ^ query_sketches[query]) <= size
                and priorities[entry_sets[entry]] > query_priorities[query]
                and is_similar(query_ranks, query_offsets, query, ranks, offsets, entry_sets[entry])
            ):
                matches[query] = entry_sets[entry]
            entry += 1
