"""Calibration of the character error rate against degradation severity, per engine, font and profile."""

import json
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from importlib.resources import files
from typing import NamedTuple

import numpy as np
from rich.console import Console
from rich.progress import track

from corpusgen.arrays.kernels import Floats
from corpusgen.ocr.degradation import MAX_SEVERITY
from corpusgen.ocr.engine import OcrEngine
from corpusgen.ocr.error_budget import count_errors
from corpusgen.ocr.fonts import FONT_SIZES, Font
from corpusgen.ocr.recognition import RENDERER_VERSION, LineRenderSpec, is_cached, recognize_lines
from corpusgen.system.limits import count_usable_cpus

# Model-written, with approximately the typical frequencies of marks, capitals, digits and punctuation.
_CALIBRATION_TEXTS = (
    "Consiliul local a aprobat ieri bugetul pentru anul viitor.",
    "După ploaie, copiii au ieșit în curte și s-au jucat până seara.",
    "Tratamentul se administrează de două ori pe zi, timp de 14 zile.",
    "Nu știu dacă mai prindem trenul, dar merită să încercăm.",
    "Cererea se depune la sediul instituției, în termenul legal.",
    "Rezultatele studiului arată o creștere de 3,5% a producției.",
    "Bătrânul privea tăcut cum se lasă ceața peste dealuri.",
    "Programul citește fiecare fișier și verifică formatul datelor.",
    "Echipa din Brașov a câștigat meciul în ultimele minute.",
    "Orașul a fost reconstruit la începutul secolului trecut.",
    "Cine v-a spus că muzeul este închis în fiecare luni?",
)
_SEVERITIES = np.linspace(0.35, 1.1, 61).round(3)


class SeverityCurve(NamedTuple):
    """A log-logistic curve: the error rate at severity s is 1 / (1 + (midpoint / s) ** steepness)."""

    midpoint: float
    steepness: float

    def compute_severity(self, error_rate: float) -> float:
        """Return the severity that gives `error_rate`, capped at `MAX_SEVERITY`."""
        odds = error_rate / (1 - error_rate)
        return round(min(MAX_SEVERITY, float(self.midpoint * odds ** (1 / self.steepness))), 3)


def calibrate_missing_curves(engine: OcrEngine, fonts: list[Font], profiles: Sequence[str]) -> None:
    """Measure, in parallel and with a progress bar, the curves that are neither bundled nor in the OCR cache.

    Args:
        engine: The engine to calibrate.
        fonts: The fonts to calibrate.
        profiles: The degradation profiles to calibrate with each font.
    """
    pairs = [(font, profile) for font in fonts for profile in profiles]
    unbundled = [pair for pair in pairs if format_curve_key(engine, *pair) not in load_bundled_curves()]
    if missing := [pair for pair in unbundled if not is_cached(engine, _build_severity_sweep(*pair))]:
        message = f"Calibrating Tesseract {engine.version} for {len(missing)} font and profile pairs (first use only)."
        print(message, file=sys.stderr)
        with ThreadPoolExecutor(thread_count := count_usable_cpus()) as pool:
            curves = pool.map(lambda pair: measure_curve(engine, *pair), missing, buffersize=thread_count)
            list(track(curves, "Calibrating", len(missing), console=Console(stderr=True), transient=True))


@cache
def get_curve(engine: OcrEngine, font: Font, profile: str) -> SeverityCurve:
    """Return the bundled curve for this engine, font and profile, or measure it if none is bundled."""
    parameters = load_bundled_curves().get(format_curve_key(engine, font, profile))
    return SeverityCurve(*parameters) if parameters else measure_curve(engine, font, profile)


def measure_curve(engine: OcrEngine, font: Font, profile: str) -> SeverityCurve:
    """Run OCR on the calibration texts at increasing severities, and fit a curve to the error counts."""
    lines = _build_severity_sweep(font, profile)
    lengths = np.array([len(line.text) for line in lines])
    error_counts = list(map(count_errors, (line.text for line in lines), recognize_lines(engine, lines), strict=True))
    return fit_curve(_SEVERITIES, np.minimum(error_counts, lengths), lengths)


def fit_curve(severities: Floats, error_counts: Floats, lengths: Floats) -> SeverityCurve:
    """Return the curve that maximizes the binomial likelihood of `error_counts`, by grid search."""
    midpoints, steepnesses = np.meshgrid(np.arange(0.3, 2, 0.005), np.arange(2, 14, 0.25))
    odds = (severities / midpoints[..., None]) ** steepnesses[..., None]
    best_index = (error_counts * np.log(odds) - lengths * np.log1p(odds)).sum(axis=-1).argmax()
    return SeverityCurve(round(float(midpoints.flat[best_index]), 3), float(steepnesses.flat[best_index]))


def format_curve_key(engine: OcrEngine, font: Font, profile: str) -> str:
    """Return the key of a curve in `calibration.json`."""
    return f"{engine.version} {engine.language_digest[:12]} {RENDERER_VERSION} {font.digest[:12]} {profile}"


@cache
def load_bundled_curves() -> dict[str, list[float]]:
    """Return the curve parameters in `calibration.json`, by key."""
    return dict(json.loads(files(__package__).joinpath("calibration.json").read_bytes()))


def _build_severity_sweep(font: Font, profile: str) -> list[LineRenderSpec]:
    texts, sizes = _CALIBRATION_TEXTS, FONT_SIZES
    return [
        LineRenderSpec(texts[index % len(texts)], font, sizes[index % len(sizes)], profile, severity, index)
        for index, severity in enumerate(_SEVERITIES.tolist())
    ]
