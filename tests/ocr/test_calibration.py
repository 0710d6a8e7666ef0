import numpy as np
import pytest

from corpusgen.ocr import calibration
from corpusgen.ocr.degradation import MAX_SEVERITY, PROFILES
from corpusgen.ocr.engine import find_engine
from corpusgen.ocr.fonts import DEFAULT_FONTS, load_bundled_font
from corpusgen.ocr.recognition import RENDERER_VERSION


def test_fit_curve_recovers_known_parameters():
    severities, lengths = np.linspace(0.3, 1.1, 60), np.full(60, 2000)
    errors = np.random.default_rng(0).binomial(lengths, 1 / (1 + (0.8 / severities) ** 6))
    curve = calibration.fit_curve(severities, errors, lengths)
    assert curve == pytest.approx((0.8, 6), rel=0.05)
    assert curve.compute_severity(0.5) == curve.midpoint
    assert curve.compute_severity(0.999) == MAX_SEVERITY


def test_bundled_curves_cover_default_fonts_and_profiles():
    styles = {
        f"{RENDERER_VERSION} {load_bundled_font(name).digest[:12]} {profile}"
        for name in DEFAULT_FONTS
        for profile in PROFILES
    }
    engines = {key.rsplit(" ", 3)[0] for key in calibration.load_bundled_curves()}
    assert len(engines) >= 2
    assert calibration.load_bundled_curves().keys() == {f"{engine} {style}" for engine in engines for style in styles}


def test_bundled_curve_matches_measurement():
    style = find_engine(), load_bundled_font("DejaVuSerif"), "fax"
    if calibration.format_curve_key(*style) not in calibration.load_bundled_curves():
        pytest.skip("no calibration is bundled for this Tesseract version")
    assert calibration.measure_curve(*style).compute_severity(0.15) == pytest.approx(
        calibration.get_curve(*style).compute_severity(0.15), rel=0.05
    )
