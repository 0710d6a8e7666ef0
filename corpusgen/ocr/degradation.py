"""Image degradation profiles, applied to a rendered line before OCR.

Each profile takes ink coverage (0 for paper, 1 for full ink) and returns brightness (0 for black, 1 for white).
`severity` ranges from 0, a legible copy, to above 1, where about half of the characters are misrecognized. Lengths are
in line heights, so that a severity has about the same effect at every font size. The degradation varies along the line,
so that the error rate rises gradually with `severity` rather than abruptly.
"""

from collections.abc import Callable
from io import BytesIO

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from PIL import Image, ImageFilter

type Pixels = NDArray[np.floating]

MAX_SEVERITY = 1.25


def degrade_image(line_image: Image.Image, profile: str, severity: float, seed: int) -> Image.Image:
    """Apply a degradation profile to a rendered line.

    Args:
        line_image: A white-on-black image from `Font.render_line`.
        profile: A key of `PROFILES`.
        severity: The strength of the degradation, from 0 to `MAX_SEVERITY`.
        seed: The seed of the random generator.

    Returns:
        The degraded image, dark on light, with the size of `line_image`.
    """
    return _to_image(PROFILES[profile](_to_pixels(line_image), severity, np.random.default_rng(seed)))


def _simulate_scan(ink: Pixels, severity: float, random: Generator) -> Pixels:
    """Simulate a low-quality flatbed scanner: skew, defocus, uneven contrast and sensor noise."""
    ink = _blur_pixels(_shift_columns(ink, _sample_skew(ink, random)), 0.012 + 0.034 * severity)
    contrast = 0.85 - 0.5 * severity * _sample_column_noise(ink, 1.5, random)
    return 0.92 - contrast * ink + 0.14 * severity * _sample_grain(ink, 0.025, random)


def _simulate_photocopy(ink: Pixels, severity: float, random: Generator) -> Pixels:
    """Simulate repeated photocopying: binarization, uneven toner density, speckles and drum streaks."""
    ink = _blur_pixels(_shift_columns(ink, _sample_skew(ink, random)), 0.012 + 0.022 * severity)
    toner = ink + 0.55 * severity * (_sample_column_noise(ink, 1.5, random) - 0.5)
    toner = toner + 0.17 * severity * _sample_grain(ink, 0.04, random)
    speckles = _sample_grain(ink, 0.06, random) > 3.3 - 1.1 * severity
    streaks = (random.random(ink.shape[1]) < 0.004 * severity) & (random.random(ink.shape) < 0.7)
    return _blur_pixels(1.0 - ((toner > 0.42) | speckles | streaks), 0.008)


def _simulate_fax(ink: Pixels, severity: float, random: Generator) -> Pixels:
    """Simulate a fax: binarization at a low, anisotropic resolution, with scan line jitter and dropout."""
    height, width = ink.shape
    row_count, column_count = round(36 - 21 * severity), max(1, round(width / height * (38 - 16 * severity)))
    skewed = _to_image(_shift_columns(ink, _sample_skew(ink, random)))
    dots = _to_pixels(skewed.resize((column_count, row_count), Image.Resampling.BOX))
    jitter = np.rint(0.5 * severity * random.standard_normal(row_count)).astype(np.int64)
    dots = np.take_along_axis(dots, (np.arange(column_count) + jitter[:, None]).clip(0, column_count - 1), axis=1)
    is_black = dots + 0.17 * severity * random.standard_normal(dots.shape) > 0.42
    is_black &= _sample_smooth_noise(dots, 1 / row_count, 1.0, random) < 2.6 - 1.2 * severity
    return _to_pixels(_to_image(1.0 - is_black).resize((width, height), Image.Resampling.NEAREST))


def _simulate_photo(ink: Pixels, severity: float, random: Generator) -> Pixels:
    """Simulate a phone photograph of a book: page curvature, motion blur, shadows, noise and JPEG artifacts."""
    ink = _shift_columns(ink, 0.12 * (_sample_column_noise(ink, 6, random) - 0.5))
    motion = 0.05 * severity * len(ink)
    ink = (_shift_horizontally(ink, -motion) + ink + _shift_horizontally(ink, motion)) / 3
    ink = _blur_pixels(ink, 0.01 + 0.022 * severity)
    illumination = 0.9 - (0.15 + 0.4 * severity) * _sample_column_noise(ink, 4, random)
    buffer = BytesIO()
    brightness = illumination * (1 - 0.8 * ink) + 0.08 * severity * _sample_grain(ink, 0.03, random)
    _to_image(brightness).save(buffer, "JPEG", quality=round(70 - 55 * severity))
    return _to_pixels(Image.open(buffer))


def _simulate_old_print(ink: Pixels, severity: float, random: Generator) -> Pixels:
    """Simulate worn type on aged paper: baseline jitter, blotted and broken glyphs, stains and bleed-through."""
    ink = _shift_columns(ink, (0.03 + 0.09 * severity) * (_sample_column_noise(ink, 0.35, random) - 0.5))
    ink = _blur_pixels(ink, 0.014 + 0.018 * severity)
    pressure = 0.6 * severity * (_sample_column_noise(ink, 0.5, random) - 0.5)
    pressure = pressure + 0.16 * severity * _sample_grain(ink, 0.06, random)
    printed = (4 * (ink + pressure - 0.28)).clip(0, 1) * (_sample_grain(ink, 0.09, random) < 2.8 - 1.9 * severity)
    bleed_through = _blur_pixels(np.roll(ink[:, ::-1], len(ink) // 4, axis=0), 0.03)
    stains = (_sample_grain(ink, 0.4, random) - 1).clip(0, 1)
    paper = 0.82 + 0.025 * _sample_grain(ink, 0.05, random) - (0.1 + 0.25 * severity) * (bleed_through + stains)
    return np.asarray(paper * (1 - 0.8 * _blur_pixels(printed, 0.01)))


PROFILES: dict[str, Callable[[Pixels, float, Generator], Pixels]] = {
    "scan": _simulate_scan,
    "photocopy": _simulate_photocopy,
    "fax": _simulate_fax,
    "photo": _simulate_photo,
    "old_print": _simulate_old_print,
}


def _to_pixels(image: Image.Image) -> Pixels:
    return np.asarray(image, dtype=np.float32) / 255


def _to_image(pixels: Pixels) -> Image.Image:
    return Image.fromarray((pixels.clip(0, 1) * 255 + 0.5).astype(np.uint8))


def _blur_pixels(pixels: Pixels, radius: float) -> Pixels:
    return _to_pixels(_to_image(pixels).filter(ImageFilter.GaussianBlur(radius * len(pixels))))


def _sample_smooth_noise(template: Pixels, feature_height: float, feature_width: float, random: Generator) -> Pixels:
    """Return interpolated Gaussian noise of about unit variance, in the shape of `template`."""
    height, width = template.shape
    grid_shape = round(1 / feature_height) + 1, round(width / height / feature_width) + 2
    knots = random.standard_normal(grid_shape, dtype=np.float32)
    return np.asarray(Image.fromarray(knots).resize((width, height), Image.Resampling.BICUBIC))


def _sample_grain(template: Pixels, feature_size: float, random: Generator) -> Pixels:
    return _sample_smooth_noise(template, feature_size, feature_size, random)


def _sample_column_noise(template: Pixels, knot_spacing: float, random: Generator) -> Pixels:
    """Return one value in [0, 1] per column, linearly interpolated between knots `knot_spacing` apart."""
    coordinates = np.arange(template.shape[1]) / (knot_spacing * len(template)) + random.random()
    knots = random.random(int(coordinates[-1]) + 2)
    return np.interp(coordinates, np.arange(len(knots)), knots).astype(np.float32)


def _sample_skew(template: Pixels, random: Generator) -> Pixels:
    return np.linspace(-1, 1, template.shape[1], dtype=np.float32) * random.uniform(-0.05, 0.05)


def _shift_columns(pixels: Pixels, displacements: Pixels) -> Pixels:
    """Shift each column up by its entry of `displacements`, with linear interpolation."""
    height = len(pixels)
    integer_part, fraction = np.divmod(displacements * height, 1)
    rows = (np.arange(height + 1)[:, None] + integer_part.astype(np.int64)).clip(0, height - 1)
    shifted = np.take_along_axis(pixels, rows, axis=0)
    return shifted[:-1] + (shifted[1:] - shifted[:-1]) * fraction


def _shift_horizontally(pixels: Pixels, distance: float) -> Pixels:
    integer_part, fraction = divmod(distance, 1)
    left, right = (np.roll(pixels, int(integer_part) + offset, axis=1) for offset in (0, 1))
    return left * (1 - fraction) + right * fraction
