"""Assignment of documents to splits.

Each document gets a *position* between 0 and 1 from a seeded hash of its key. The documents are ordered by position,
and that order is partitioned into train, validation and test. When the corpus grows, the boundaries shift slightly, so
a document can move only to an adjacent split, and validation separates train from test.
"""

from collections.abc import Mapping
from typing import Literal

import numpy as np

from corpusgen.arrays.kernels import Bytes, Floats, Keys, Positions
from corpusgen.arrays.offsets import compute_offsets
from corpusgen.arrays.randomness import RowRandom

type Split = Literal["train", "validation", "test"]

SPLITS: tuple[Split, ...] = ("train", "validation", "test")
_MAX_DOCUMENT_RATIO = 0.2
"""The document size, as a fraction of the smallest split, above which a document is biased toward the largest split."""
_CUT_TOLERANCE = 0.025
"""The tolerance, as a fraction of the smallest split, within which a split boundary stays at its nominal position."""


def compute_positions(keys: Keys, sizes: Positions, split_fractions: Mapping[Split, float], seed: int) -> Floats:
    """Return the position of each document, given its distinct key and its row count."""
    fractions = _normalize_fractions(split_fractions)
    if len(fractions) == 1:
        return np.zeros(len(keys))
    draws = RowRandom(keys, keys, str(seed)).per_row("split")
    # The scale is continuous in the size, so that no document jumps from train to test when the corpus grows.
    scales = np.minimum(_MAX_DOCUMENT_RATIO * fractions.min() * sizes.sum() / np.maximum(sizes, 1), 1)
    # From twice the maximum size it decreases steeply, because such a document at a boundary would skew both splits.
    scales *= np.minimum(2 * scales, 1) ** 3
    positions: Floats = draws * scales if fractions[0] >= fractions[-1] else 1 - draws * scales
    return positions


def assign_splits(positions: Floats, sizes: Positions, split_fractions: Mapping[Split, float]) -> Bytes:
    """Return each document's index into `SPLITS`, given its position and its row count.

    Every split is non-empty if there are enough documents. Otherwise test has priority, and then train.
    """
    order = np.flatnonzero(sizes)
    order = order[np.argsort(positions[order], kind="stable")]
    names = [split for split in ("test", "train", "validation") if split_fractions.get(split)][: len(order)]
    splits = np.zeros(len(sizes), dtype=np.uint8)
    if not names:
        return splits
    requested = {split: split_fractions[split] for split in SPLITS if split in names}
    fractions, cumulative = _normalize_fractions(requested), compute_offsets(sizes[order]) / sizes.sum()
    tolerance, cuts = _CUT_TOLERANCE * fractions.min(), [0]
    for index, target in enumerate(np.cumsum(fractions)[:-1]):
        low, high = cumulative.searchsorted(target - tolerance), cumulative.searchsorted(target + tolerance) - 1
        if low <= high:
            cut = np.clip(positions[order].searchsorted(target), low, high)
        else:
            cut = np.abs(cumulative - target).argmin()
        cuts.append(int(np.clip(cut, cuts[-1] + 1, len(order) - (len(fractions) - 1 - index))))
    splits[order] = np.repeat([*map(SPLITS.index, requested)], np.diff([*cuts, len(order)]))
    return splits


def _normalize_fractions(split_fractions: Mapping[Split, float]) -> Floats:
    fractions = np.array([split_fractions[split] for split in SPLITS if split_fractions.get(split)], dtype=np.float64)
    return fractions / float(fractions.sum())
