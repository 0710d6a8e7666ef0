"""Uncertainty of pooled ratios, with the document as the unit: a delete-one jackknife with t quantiles."""

from collections.abc import Sequence
from math import fsum, sqrt
from typing import NamedTuple

import numpy as np

from corpusgen.arrays.kernels import Floats, Positions

SIGNIFICANCE_LEVEL = 0.05

# A difference or a standard error below this is rounding error.
_EPSILON = 1e-12

type Ratio = tuple[Positions, Positions]
"""A numerator and a denominator for each document."""
type WeightedRatio = tuple[float, Ratio]


class Interval(NamedTuple):
    """The bounds of a 95% confidence interval."""

    low: float
    high: float


class Difference(NamedTuple):
    """A difference between scores. With fewer than two documents, only `value` is defined."""

    value: float | None
    interval: Interval | None
    p_value: float | None
    """Two-sided, for the null hypothesis that the true difference is zero."""


def compute_interval(numerators: Positions, denominators: Positions) -> Interval | None:
    """Return the 95% interval of a pooled ratio, or None if fewer than two documents have a nonzero denominator."""
    is_nonempty = denominators > 0
    if is_nonempty.sum() < 2:
        return None
    total = int(denominators.sum())
    value, quantile = int(numerators.sum()) / total, _compute_t_quantile(_compute_degrees_of_freedom(denominators))
    variance = _compute_jackknife_variance(_compute_replicates(numerators, denominators)[is_nonempty])
    if value > 1:
        return Interval(max(0.0, value - quantile * sqrt(variance)), value + quantile * sqrt(variance))
    # Wilson's interval, at the number of independent trials that has this variance. It is asymmetric near 0 and 1, as
    # rare errors require, and has a nonzero width when no error was observed.
    trial_count = value * (1 - value) / variance if variance > 0 and 0 < value < 1 else total
    shrinkage = quantile * quantile / trial_count
    center = (value + shrinkage / 2) / (1 + shrinkage)
    half_width = sqrt(shrinkage * value * (1 - value) + shrinkage * shrinkage / 4) / (1 + shrinkage)
    return Interval(min(value, max(0.0, center - half_width)), max(value, min(1.0, center + half_width)))


def compute_paired_difference(first: Ratio, second: Ratio) -> Difference:
    """Return `second` minus `first`, two pooled ratios over the same documents, with a paired t test."""
    return estimate_weighted_sum([(-1, first), (1, second)])


def estimate_weighted_sum(terms: Sequence[WeightedRatio]) -> Difference:
    """Return a weighted sum of pooled ratios over the same documents, with a t test of whether it is zero.

    Each jackknife replicate deletes one document from every ratio, so correlations between the ratios are included.
    """
    if not all(denominators.any() for _, (_, denominators) in terms):
        return Difference(None, None, None)
    value = fsum(weight * (numerators.sum() / denominators.sum()) for weight, (numerators, denominators) in terms)
    if min(np.count_nonzero(denominators) for _, (_, denominators) in terms) < 2:
        return Difference(value, None, None)
    from scipy.special import stdtr

    lengths, replicates = np.zeros(len(terms[0][1][1]), dtype=np.int64), np.zeros(len(terms[0][1][1]))
    for weight, (numerators, denominators) in terms:
        lengths += denominators
        replicates += weight * _compute_replicates(numerators, denominators)
    degrees_of_freedom = _compute_degrees_of_freedom(lengths)
    standard_error = sqrt(_compute_jackknife_variance(replicates[lengths > 0]))
    if standard_error > _EPSILON:
        half_width = _compute_t_quantile(degrees_of_freedom) * standard_error
        p_value = 2 * float(stdtr(degrees_of_freedom, -abs(value) / standard_error))
        return Difference(value, Interval(value - half_width, value + half_width), p_value)
    if abs(value) < _EPSILON:
        return Difference(0.0, None, 1.0)
    # Every document has the same difference, so the t statistic is undefined. Use the sign test.
    return Difference(value, None, 0.5 ** (int(np.count_nonzero(lengths)) - 1))


def adjust_p_values(p_values: Sequence[float | None]) -> list[float | None]:
    """Apply Holm's step-down correction. A None is not a test: it is not counted, and it stays None."""
    adjusted = list(p_values)
    ascending = sorted((p_value, index) for index, p_value in enumerate(p_values) if p_value is not None)
    running_max = 0.0
    for rank, (p_value, index) in enumerate(ascending):
        adjusted[index] = running_max = min(1.0, max(running_max, (len(ascending) - rank) * p_value))
    return adjusted


def _compute_replicates(numerators: Positions, denominators: Positions) -> Floats:
    """Return the pooled ratio with each document deleted in turn."""
    return np.asarray((numerators.sum() - numerators) / (denominators.sum() - denominators))


def _compute_jackknife_variance(replicates: Floats) -> float:
    return float((len(replicates) - 1) * np.var(replicates - replicates[0]))


def _compute_degrees_of_freedom(denominators: Positions) -> float:
    """Return Kish's effective number of documents minus one. Unequal document lengths lower it."""
    return max(1.0, 1 / float(np.sum(np.square(denominators / denominators.sum()))) - 1)


def _compute_t_quantile(degrees_of_freedom: float) -> float:
    from scipy.special import stdtrit

    return float(stdtrit(degrees_of_freedom, 1 - SIGNIFICANCE_LEVEL / 2))
