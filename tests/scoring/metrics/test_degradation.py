import numpy as np
import pytest
from scipy import stats

from benchmarks.quality.intervals import DOCUMENT_COUNTS, SETTINGS, simulate_degradation
from corpusgen import UserError, score
from corpusgen.scoring import compare_degradation, compute_degradation, score_normalized
from corpusgen.scoring.metrics.intervals import adjust_p_values

ROWS_PER_DOCUMENT = 40


def score_documents(error_counts, suffix=""):
    """Score documents whose rows have one candidate each, with `error_counts[i]` errors in document `i`."""
    predictions = [("s" if row < count else "ș") + suffix for count in error_counts for row in range(ROWS_PER_DOCUMENT)]
    doc_ids = [row // ROWS_PER_DOCUMENT for row in range(len(predictions))]
    return score(["s" + suffix] * len(doc_ids), ["ș" + suffix] * len(doc_ids), predictions, doc_ids=doc_ids)


def test_degradation_equals_t_test_for_equal_documents():
    errors = np.random.default_rng(0).integers(0, ROWS_PER_DOCUMENT, (4, 12))
    # Noise changes the length of the rows, so the two results of a system need not have equal targets.
    results = [score_documents(row, suffix) for row, suffix in zip(errors, ["", "x"] * 2, strict=True)]
    rates = errors / ROWS_PER_DOCUMENT
    for actual, expected in (
        (compute_degradation(*results[:2]), stats.ttest_rel(rates[1], rates[0])),
        (compare_degradation(results[:2], results[2:]), stats.ttest_rel(rates[3] - rates[2], rates[1] - rates[0])),
    ):
        assert actual.p_value == pytest.approx(expected.pvalue)
        assert actual.interval == pytest.approx(tuple(expected.confidence_interval()))


def test_compare_degradation_ignores_constant_accuracy_gap():
    baseline, noisy = np.array([1, 4, 2, 7, 3]), np.array([9, 6, 8, 9, 11])
    first, second = ((score_documents(baseline + gap), score_documents(noisy + gap)) for gap in (0, 11))
    assert compare_degradation(first, second) == (0, None, 1)


def test_compute_degradation_is_positive_when_error_rate_rises():
    baseline, noisy = (score_normalized(["ab"] * 2, ["ab"] * 2, [text] * 2, doc_ids=[1, 2]) for text in ("ab", "a"))
    assert compute_degradation(baseline, noisy).value == 0.5
    assert compute_degradation(baseline, noisy, "wer").value == 1


@pytest.mark.parametrize("document_count", DOCUMENT_COUNTS)
def test_compare_degradation_false_positive_rate(document_count):
    rate = simulate_degradation(SETTINGS["very unequal lengths"], document_count, trial_count=1000)
    assert rate <= 0.07


def test_compare_degradation_detects_doubled_loss():
    assert simulate_degradation(SETTINGS["a lexicon"], 30, trial_count=200, loss_ratio=2) > 0.8


def test_degradation_rejects_invalid_arguments():
    two, three = score_documents([1, 2]), score_documents([1, 2, 3])
    for call, message in (
        (lambda: compute_degradation(two, three), "baseline and noisy have different documents"),
        (lambda: compute_degradation(two, two, "word_acuracy"), 'did you mean "word_accuracy"'),
        (lambda: compute_degradation(two, score(["s"], ["ș"], ["ș"])), "doc_ids"),
        (lambda: compare_degradation(two, two), "first must be a pair"),
        (lambda: compare_degradation((two, two), (two, score_documents([1, 2], "x"))), r"first\[1\] and second\[1\]"),
    ):
        with pytest.raises(UserError, match=message):
            call()


def test_adjust_p_values_applies_holm_correction():
    assert adjust_p_values([0.04, None, 0.01, 0.03, 0.6]) == pytest.approx([0.09, None, 0.04, 0.09, 0.6])
    assert adjust_p_values([0.7, 0.8]) == [1, 1]
