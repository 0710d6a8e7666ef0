"""Measure the realized rate of `ocr` on held-out text. It takes about ten CPU-minutes with a cold cache."""

from itertools import accumulate

import numpy as np
import pyarrow as pa
from PIL import ImageOps

from benchmarks.data import read_texts
from corpusgen.ocr.degradation import PROFILES
from corpusgen.ocr.engine import find_engine
from corpusgen.ocr.error_budget import count_errors
from corpusgen.ocr.fonts import DEFAULT_FONTS, FONT_SIZES, load_bundled_font
from corpusgen.transforms import Pipeline, Tally, Transform
from corpusgen.transforms.ocr import Ocr

GENRES = {"medicine": "clean/ud_simonero_devtest.jsonl", "news": "spans/ronec_v2_validtest.jsonl.gz"}
RATES = (0.02, 0.05, 0.10, 0.15)


def sample_texts(genre: str, characters: int = 50_000) -> list[str]:
    """Return a random sample of a genre's sentences, excluding the bundled channel's training texts."""
    training_texts = set(read_texts("clean/ud_rrt_train.jsonl.gz"))
    rows = [text for text in dict.fromkeys(read_texts(GENRES[genre])) if text not in training_texts]
    rows = [rows[index] for index in np.random.default_rng(0).permutation(len(rows))]
    return rows[: np.searchsorted(list(accumulate(map(len, rows))), characters) + 1]


def report_rate(label: str, step: Transform, genre: str) -> pa.Table:
    tally = Tally()
    table = Pipeline([step]).batch(sample_texts(genre), tally=tally)
    [line] = tally.report()
    pairs = zip(table["clean"].to_pylist(), table["input"].to_pylist(), strict=True)
    rates = np.array([count_errors(clean, noisy) / len(clean) for clean, noisy in pairs if len(clean) >= 40])
    print(
        f"{label:<12}{genre:<10}requested {line['requested']:.2f}  realised {line['realised']:.4f} "
        f"({line['realised'] / line['requested'] - 1:+.1%})  rows over 0.40: {np.mean(rates > 0.4):.1%}  "
        f"perfect: {np.mean(rates == 0):.1%}  {line['counts']}",
        flush=True,
    )
    return table


def measure_undegraded_cer() -> float:
    engine, fonts = find_engine(), [load_bundled_font(name) for name in DEFAULT_FONTS]
    rows = [text for genre in GENRES for text in sample_texts(genre, 25_000) if engine.alphabet.issuperset(text)]
    images = [
        ImageOps.invert(fonts[row % len(fonts)].render_line(text, FONT_SIZES[row // len(fonts) % len(FONT_SIZES)]))
        for row, text in enumerate(rows)
    ]
    return sum(map(count_errors, rows, engine.recognize_images(images), strict=True)) / sum(map(len, rows))


def main() -> None:
    print(f"Tesseract {find_engine().version}; CER on undegraded images: {measure_undegraded_cer():.3%}")
    steps = [("default", Ocr(cer=rate)) for rate in RATES] + [(name, Ocr(cer=0.1, profile=name)) for name in PROFILES]
    for label, step in steps:
        for genre in GENRES:
            report_rate(label, step, genre)


if __name__ == "__main__":
    main()
