"""OCR of degraded lines, with an SQLite cache that configs, workers and rebuilds share."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from hashlib import blake2b
from itertools import batched

import numpy as np
import PIL
from PIL import Image, features

from corpusgen.errors import UserError
from corpusgen.ocr.degradation import degrade_image
from corpusgen.ocr.engine import OPTIONS, OcrEngine
from corpusgen.ocr.fonts import Font
from corpusgen.system.cache import get_cache_directory

RENDERER_VERSION = 1
"""Increment this whenever the image of a line changes, and regenerate the calibration."""
LINES_PER_CALL = 200


@dataclass(frozen=True, slots=True)
class LineRenderSpec:
    """All parameters that determine the image of a line."""

    text: str
    font: Font
    size: int
    profile: str
    severity: float
    seed: int

    def render_image(self) -> Image.Image:
        """Render the line and degrade the image."""
        return degrade_image(self.font.render_line(self.text, self.size), self.profile, self.severity, self.seed)

    def format_cache_key(self) -> str:
        """Return the line's part of its cache key. Existing cache files depend on this format."""
        return (
            f"Line(text={self.text!r}, font=Font(name={self.font.name!r}, digest={self.font.digest!r}), "
            f"size={self.size!r}, profile={self.profile!r}, severity={self.severity!r}, seed={self.seed!r})"
        )


def get_toolchain_versions(engine: OcrEngine) -> dict[str, str]:
    """Return the versions and options that determine OCR output, in addition to the line's own parameters."""
    return {
        "tesseract": engine.version,
        "language_sha256": engine.language_digest,
        "options": " ".join(OPTIONS),
        "drawing": str(RENDERER_VERSION),
        "pillow": PIL.__version__,
        "freetype": str(features.version_module("freetype2")),
        "numpy": np.__version__,
    }


def recognize_lines(engine: OcrEngine, lines: Sequence[LineRenderSpec]) -> list[str]:
    """Return the OCR output of each line, running the engine only on cache misses.

    Args:
        engine: The engine to run.
        lines: The lines to render, degrade and recognize.

    Returns:
        One string per line.

    Raises:
        UserError: The engine failed or the cache file is unusable.
    """
    keys = _compute_cache_keys(engine, lines)
    outputs = _query_cache(keys)
    uncached = {key: line for key, line in zip(keys, lines, strict=True) if key not in outputs}
    for call_keys in batched(uncached, LINES_PER_CALL, strict=False):
        images = [uncached[key].render_image() for key in call_keys]
        new_outputs = dict(zip(call_keys, engine.recognize_images(images), strict=True))
        with _open_cache() as database:
            database.executemany("INSERT OR IGNORE INTO readings VALUES (?, ?)", new_outputs.items())
        outputs |= new_outputs
    return [outputs[key] for key in keys]


def is_cached(engine: OcrEngine, lines: Sequence[LineRenderSpec]) -> bool:
    """Return whether the cache has the OCR output of every line."""
    keys = _compute_cache_keys(engine, lines)
    return _query_cache(keys).keys() == set(keys)


def _compute_cache_keys(engine: OcrEngine, lines: Sequence[LineRenderSpec]) -> list[bytes]:
    prefix = repr(get_toolchain_versions(engine))
    return [blake2b((prefix + line.format_cache_key()).encode(), digest_size=16).digest() for line in lines]


def _query_cache(keys: list[bytes]) -> dict[bytes, str]:
    outputs: dict[bytes, str] = {}
    with _open_cache() as database:
        for query_keys in batched(keys, 500, strict=False):
            placeholders = ",".join("?" * len(query_keys))
            outputs.update(database.execute(f"SELECT * FROM readings WHERE key IN ({placeholders})", query_keys))
    return outputs


@contextmanager
def _open_cache() -> Iterator[sqlite3.Connection]:
    path = get_cache_directory("ocr") / "readings-1.sqlite"
    try:
        with closing(sqlite3.connect(path, timeout=600)) as database, database:
            database.execute("CREATE TABLE IF NOT EXISTS readings (key BLOB PRIMARY KEY, text TEXT) WITHOUT ROWID")
            yield database
    except sqlite3.Error as error:
        raise UserError(
            f"cannot use the OCR cache {path}: {error}; delete that file, or set CORPUSGEN_CACHE to another directory"
        ) from None
