import numpy as np
import pytest
from scipy import stats

from benchmarks.quality.intervals import DOCUMENT_COUNTS, SETTINGS, simulate_intervals
from corpusgen import UserError, score
from corpusgen.scoring import compare
from corpusgen.scoring.metrics.intervals import compute_interval, compute_paired_difference


@pytest.mark.parametrize("document_count", DOCUMENT_COUNTS)
@pytest.mark.parametrize("setting", ["a lexicon", "very unequal lengths"])
def test_intervals_coverage_and_false_positive_rate(setting, document_count):
    coverage, naive_coverage, false_positive_rate = simulate_intervals(
        SETTINGS[setting], document_count, trial_count=1000
    )
    assert 0.91 <= coverage <= 0.98
    assert false_positive_rate <= 0.07
    assert naive_coverage < 0.7


def test_paired_difference_equals_t_test_for_equal_documents():
    first, second = np.random.default_rng(0).integers(0, 30, (2, 12))
    expected = stats.ttest_rel(second / 100, first / 100)
    difference = compute_paired_difference((first, np.full(12, 100)), (second, np.full(12, 100)))
    assert difference.p_value == pytest.approx(expected.pvalue)
    assert difference.interval == pytest.approx(tuple(expected.confidence_interval()))


def test_interval_has_width_without_errors():
    low, high = compute_interval(np.zeros(6, dtype=int), np.full(6, 100))
    assert low == 0 < high < 0.02


def test_interval_contains_rate_above_one():
    low, high = compute_interval(np.array([15, 25, 20]), np.full(3, 10))
    assert low < 2 < high


def score_rows(predictions, doc_ids):
    return score(["si"] * len(predictions), ["și"] * len(predictions), predictions, doc_ids=doc_ids)


def test_intervals_undefined_for_single_document():
    first, second = score_rows(["si", "și"], ["a", "a"]), score_rows(["și", "și"], ["a", "a"])
    assert set(first.intervals.values()) == set(score_rows(["si", "și"], None).intervals.values()) == {None}
    assert compare(first, second)["candidate_accuracy"] == (0.25, None, None)


def test_interval_unchanged_by_repeated_rows():
    predictions, doc_ids = ["si", "și", "și", "si", "și", "și"], [*"aabbcc"]
    original, repeated = (score_rows(predictions * repeat_count, doc_ids * repeat_count) for repeat_count in (1, 3000))
    assert repeated.document_count == 3
    assert repeated.intervals["candidate_accuracy"] == pytest.approx(original.intervals["candidate_accuracy"])


def test_compare_detects_only_real_differences():
    doc_ids = [str(row % 20) for row in range(200)]
    worse, better = (score_rows(["și" if row % period else "si" for row in range(200)], doc_ids) for period in (3, 11))
    difference = compare(worse, better)["candidate_accuracy"]
    assert 0 < difference.interval.low < difference.value
    assert difference.p_value < 0.001
    assert compare(better, better)["candidate_accuracy"].p_value == 1


def test_compare_rejects_incompatible_arguments():
    with pytest.raises(UserError, match="different documents"):
        compare(score_rows(["si"] * 3, [*"aab"]), score_rows(["si"] * 3, [*"abb"]))
    with pytest.raises(UserError, match="doc_ids"):
        compare(score_rows(["si"], None), score_rows(["si"], None))
    with pytest.raises(UserError, match="second must be a result of score or score_normalized, got list"):
        compare(score_rows(["si"], ["a"]), ["și"])
