"""Levenshtein distances between corresponding rows."""

import numpy as np

from corpusgen.arrays.kernels import Positions
from corpusgen.arrays.texts import Texts

_EXPECTED_DISTANCE = 8
"""A hint that lets RapidFuzz start with a narrow band, so that long, similar rows take linear time."""


def compute_edit_distances(left: Texts, right: Texts) -> Positions:
    """Compute the Levenshtein distance between corresponding rows.

    Args:
        left: The first row of each pair.
        right: The second row of each pair.

    Returns:
        One distance per pair.
    """
    from rapidfuzz.distance import Levenshtein
    from rapidfuzz.process import cpdist

    distances: Positions = cpdist(
        left.to_list(), right.to_list(), scorer=Levenshtein.distance, score_hint=_EXPECTED_DISTANCE, dtype=np.int64
    )
    return distances.ravel()
