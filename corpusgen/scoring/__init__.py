"""Counts, metrics, intervals and prediction files."""

from corpusgen.scoring.inputs.predictions import Latency, Provenance, write_predictions
from corpusgen.scoring.metrics.counts import AlignmentError
from corpusgen.scoring.metrics.degradation import compare_degradation, compute_degradation
from corpusgen.scoring.metrics.innocomp import innocomp_scores
from corpusgen.scoring.metrics.normalize import NormalizeScore, score_normalized
from corpusgen.scoring.metrics.restore import Score, score, score_row
from corpusgen.scoring.metrics.results import compare

__all__ = [
    "AlignmentError",
    "Latency",
    "NormalizeScore",
    "Provenance",
    "Score",
    "compare",
    "compare_degradation",
    "compute_degradation",
    "innocomp_scores",
    "score",
    "score_normalized",
    "score_row",
    "write_predictions",
]
