import json
from dataclasses import replace
from statistics import fmean

import pytest

from corpusgen.scoring import Latency, compare, compare_degradation
from corpusgen.scoring.findings import compute_findings
from corpusgen.scoring.metrics.intervals import adjust_p_values
from tests.scoring.example import assess_sweep_systems

METRIC = "candidate_accuracy"


@pytest.fixture(scope="module")
def assessments(tmp_path_factory):
    return assess_sweep_systems(tmp_path_factory.getbasetemp())


@pytest.fixture(scope="module")
def findings(assessments):
    return compute_findings(assessments)


def get_rankings(findings, config):
    return {score.system: score for score in findings.rankings if (score.metric, score.config) == (METRIC, config)}


def test_rankings_match_compare_with_holm_correction(findings):
    scores = get_rankings(findings, "stripped")
    results = {system: row["stripped"].result for system, row in findings.assessments.items()}
    best = max(results, key=lambda system: results[system].candidate_accuracy)
    others = [system for system in results if system != best]
    p_values = [compare(results[best], results[system])[METRIC].p_value for system in others]
    assert [scores[system].p_value for system in others] == pytest.approx(p_values)
    assert [scores[system].adjusted_p_value for system in others] == pytest.approx(adjust_p_values(p_values))
    assert {system for system, score in scores.items() if score.is_tied_for_best} == {"fragile", "robust", "slow"}


def test_overall_ranking_averages_configs(findings):
    scores = get_rankings(findings, None)
    for system, row in findings.assessments.items():
        assert scores[system].value == pytest.approx(fmean(a.result.candidate_accuracy for a in row.values()))
        assert scores[system].interval.low < scores[system].value < scores[system].interval.high
    assert {system for system, score in scores.items() if score.is_tied_for_best} == {"robust", "slow"}


def test_overall_ranking_skips_system_without_every_config(assessments):
    findings = compute_findings([a for a in assessments if (a.system, a.gold.config) != ("robust", "typos_0.1")])
    assert "robust" not in get_rankings(findings, None)
    assert "robust" in get_rankings(findings, "stripped")


def test_families_use_realized_noise_and_exclude_other_configs(findings):
    [family] = findings.families
    assert (family.name, list(family.noise_by_config)) == ("typos", ["stripped", "typos_0.02", "typos_0.1"])
    realized = findings.assessments["robust"]["typos_0.1"].gold.noise[0]["realised"]
    assert (family.noise_by_config["stripped"], family.noise_by_config["typos_0.1"]) == (0, realized)


def test_family_without_baseline_starts_at_lowest_level(assessments):
    findings = compute_findings([a for a in assessments if a.gold.config != "stripped"])
    assert {(entry.baseline, entry.config) for entry in findings.degradation} == {("typos_0.02", "typos_0.1")}


def test_degradation_tests_name_more_robust_system(findings):
    pairs = {name: (row["stripped"].result, row["typos_0.1"].result) for name, row in findings.assessments.items()}
    for entry in (entry for entry in findings.degradation if entry.config == "typos_0.1"):
        baseline, noisy = pairs[entry.system]
        assert entry.loss == pytest.approx(baseline.candidate_accuracy - noisy.candidate_accuracy)
    tests = {(test.first, test.second): test for test in findings.degradation_tests if test.config == "typos_0.1"}
    assert {pair: test.degrades_less for pair, test in tests.items()} == {
        ("fragile", "robust"): "robust",
        ("fragile", "slow"): "slow",
        ("robust", "slow"): None,
    }
    assert tests["fragile", "robust"].p_value == compare_degradation(pairs["fragile"], pairs["robust"]).p_value


def test_pareto_front_uses_latency_only_if_every_system_is_timed(assessments):
    def get_dominators(assessments):
        points = compute_findings(assessments).pareto
        return {point.system: point.dominated_by for point in points if point.config is None}

    assert get_dominators(assessments) == {"echo": [], "fragile": [], "robust": [], "slow": ["robust"]}
    retimed = [replace(a, latency=Latency(p50_ms=9)) if a.system == "fragile" else a for a in assessments]
    assert get_dominators(retimed)["fragile"] == ["robust"]
    untimed = [replace(a, latency=None) if a.system == "slow" else a for a in assessments]
    assert (get_dominators(untimed)["slow"], get_dominators(untimed)["fragile"]) == ([], ["robust", "slow"])


def test_findings_serialize_as_json(findings):
    record = json.loads(json.dumps(findings.as_dict(), allow_nan=False))
    assert list(record) == ["rankings", "degradation", "degradation_tests", "pareto"]
    assert all(record.values())
