"""The loss of a metric under noise, and the paired test of two systems' losses."""

from corpusgen.errors import UserError
from corpusgen.scoring.metrics.intervals import Difference, WeightedRatio, estimate_weighted_sum
from corpusgen.scoring.metrics.results import Result, validate_comparable


def compute_degradation(baseline: Result, noisy: Result, metric: str | None = None) -> Difference:
    """Compute how much worse one system scores on noisy rows than on the same rows without the noise.

    Args:
        baseline: The system's result without the noise, scored with `doc_ids`.
        noisy: Its result on the same documents with the noise.
        metric: The metric name. None uses `candidate_accuracy`, or `cer` on the normalize track.

    Returns:
        The loss, which is positive if the noise makes the system worse, with its 95% interval and p-value.

    Raises:
        UserError: `metric` is unknown, or the results lack `doc_ids` or differ in their documents or options.
    """
    validate_comparable({"baseline": baseline, "noisy": noisy}, same_rows=False)
    return estimate_weighted_sum(_get_loss_terms(baseline, noisy, metric))


def compare_degradation(
    first: tuple[Result, Result], second: tuple[Result, Result], metric: str | None = None
) -> Difference:
    """Test whether one system degrades less than another, with the document as the unit.

    Args:
        first: One system's results without and with the noise, scored with `doc_ids`.
        second: Another system's results on the same two sets of rows.
        metric: The metric name. None uses `candidate_accuracy`, or `cer` on the normalize track.

    Returns:
        The loss of `second` minus the loss of `first`, which is negative if `second` degrades less, with its 95%
        interval and two-sided p-value.

    Raises:
        UserError: `metric` is unknown, or the results lack `doc_ids` or differ in their rows or options.
    """
    for name, pair in (("first", first), ("second", second)):
        if not isinstance(pair, tuple | list) or len(pair) != 2:
            raise UserError(f"{name} must be a pair of results (baseline, noisy), got {type(pair).__name__}")
    for index in range(2):
        validate_comparable({f"first[{index}]": first[index], f"second[{index}]": second[index]})
    validate_comparable({"first[0]": first[0], "first[1]": first[1]}, same_rows=False)
    first_terms = [(-weight, ratio) for weight, ratio in _get_loss_terms(*first, metric)]
    return estimate_weighted_sum([*first_terms, *_get_loss_terms(*second, metric)])


def _get_loss_terms(baseline: Result, noisy: Result, metric: str | None) -> list[WeightedRatio]:
    name = metric or baseline.PRIMARY[0]
    baseline_ratio, noisy_ratio = baseline.get_document_ratio(name), noisy.get_document_ratio(name)
    sign = 1 if baseline.get_metrics()[name].higher_is_better else -1
    return [(sign, baseline_ratio), (-sign, noisy_ratio)]
