"""The recipe keys `limit` and `max_rows_per_document`."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from corpusgen.arrays.kernels import Keys, Mask
from corpusgen.arrays.offsets import compute_offsets


def divide_limit(limit: int, available_counts: Sequence[int]) -> list[int]:
    """Divide `limit` rows evenly among sources. The shortfall of a small source is divided among the others."""
    quotas = [0] * len(available_counts)
    order = sorted(range(len(quotas)), key=lambda index: (min(available_counts[index], limit), -index))
    for rank, index in enumerate(order):
        quotas[index] = min(available_counts[index], limit // (len(order) - rank))
        limit -= quotas[index]
    return quotas


class DocumentRowLimiter:
    """Counts the rows of each document across the chunks of one source."""

    def __init__(self, max_rows: int) -> None:
        self._max_rows = max_rows
        self._row_counts = Counter[int]()

    def find_excess_rows(self, document_keys: Keys) -> Mask:
        """Count the next rows, and return a mask of those that follow the first `max_rows` of their document."""
        keys, inverse, counts = np.unique(document_keys, return_inverse=True, return_counts=True)
        previous_counts = np.array([self._row_counts[key] for key in keys.tolist()], dtype=np.int64)
        self._row_counts.update(dict(zip(keys.tolist(), counts.tolist(), strict=True)))
        ranks = np.empty(len(inverse), dtype=np.int64)
        ranks[np.argsort(inverse, kind="stable")] = np.arange(len(inverse))
        is_excess: Mask = ranks + (previous_counts - compute_offsets(counts)[:-1])[inverse] >= self._max_rows
        return is_excess
