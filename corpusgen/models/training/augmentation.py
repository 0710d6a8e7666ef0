"""The mixture of noise that is applied to training rows."""

from typing import Any

from corpusgen.transforms.pipeline import Pipeline

# Correct text has a large weight, because a model trained without it learns to change correct marks.
_WEIGHTED_STEPS: list[tuple[int, list[Any]]] = [
    (42, ["strip"]),
    (12, []),
    (1, [{"partial_strip": {"rate": 0.25}}]),
    (5, [{"partial_strip": {"rate": 0.6}}]),
    (2, [{"partial_strip": {"mode": "char", "rate": 0.5}}]),
    (1, [{"partial_strip": {"letters": "ășț"}}]),
    (1, [{"partial_strip": {"letters": "șț"}}]),
    (1, [{"partial_strip": {"letters": "âî"}}]),
    (3, [{"substitutes": {"rate": 0.6}}]),
    (2, [{"partial_strip": {"rate": 0.5}}, {"substitutes": {"rate": 0.9}}]),
    (8, [{"typos": {"cer": 0.035}}, "strip"]),
    (2, [{"typos": {"cer": 0.07, "layout": "phone"}}, "strip"]),
    (3, [{"partial_strip": {"mode": "writers"}}, {"typos": {"cer": 0.02, "layout": "primary"}}]),
    (4, [{"ocr_channel": {"cer": 0.03}}]),
    (13, [{"ocr_channel": {"cer": 0.1}}]),
    (2, [{"ocr_channel": {"cer": 0.08}}, "strip"]),
]


def create_training_noise() -> Pipeline:
    """Return a pipeline of every kind of noise that needs no external program, with stripping the most frequent."""
    choices = [{"weight": weight, "steps": steps} for weight, steps in _WEIGHTED_STEPS]
    return Pipeline([{"old_orthography": {"p": 0.06}}, {"casing": {"rate": 0.12}}, {"one_of": choices}])
