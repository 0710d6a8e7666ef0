"""Speed of `ocr` and `ocr_channel`, compared with one pytesseract call per row."""

import os
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import mkdtemp
from unittest.mock import patch

import pytesseract

from benchmarks.cases import Case, Peer
from benchmarks.prose import load_sentences
from benchmarks.timing import CachedCall, Call
from corpusgen.arrays.texts import Texts
from corpusgen.ocr.degradation import PROFILES
from corpusgen.ocr.engine import OPTIONS, find_engine
from corpusgen.ocr.fonts import DEFAULT_FONTS, load_bundled_font
from corpusgen.ocr.rate_control import OcrRateController
from corpusgen.transforms import Pipeline
from corpusgen.transforms.ocr import Ocr
from corpusgen.transforms.ocr_channel import OcrChannel

_ROWS, _UNIT = 160, "characters"


def run_ocr(rows: list[str], cache: str) -> None:
    with patch.dict(os.environ, CORPUSGEN_CACHE=cache):
        Pipeline([Ocr()]).batch(rows)


def create_cases(temporary_directory: Path) -> Iterator[Case]:
    # Longer rows would be too wide for the peer to read as one line.
    all_rows = [row for row in load_sentences() if len(row) < 300]
    rows, engine = all_rows[:_ROWS], find_engine()
    size = sum(map(len, rows))

    # The peer receives each row as one image, degraded like the row's first line, with the same Tesseract options.
    batch = Pipeline().create_batch(Texts.from_strings(rows))
    fonts = [load_bundled_font(name) for name in DEFAULT_FONTS]
    controller = OcrRateController(batch, batch.create_random(0), engine, fonts, dict.fromkeys(PROFILES, 1.0))
    controller.sample_edits(0.1)
    lines = {result.row: result.line for result in reversed(controller.results)}
    images = [replace(line, text=rows[row]).render_image() for row, line in lines.items()]

    def run_peer_loop() -> None:
        with patch.dict(os.environ, OMP_THREAD_LIMIT="1"):
            for image in images:
                pytesseract.image_to_string(image, config=" ".join(OPTIONS))

    def create_ocr_call(count: int, cache: str | None, scale: int) -> Call:
        subset = all_rows[: count * scale]
        if cache:
            run_ocr(subset, cache)
        return Call(lambda: run_ocr(subset, cache or mkdtemp(dir=temporary_directory)), sum(map(len, subset)))

    def create_channel_call(scale: int) -> Call:
        return Call(partial(Pipeline([OcrChannel()]).batch, all_rows * scale), sum(map(len, all_rows)) * scale)

    def run_on_two_workers() -> None:
        list(workers.map(run_ocr, [rows[::2], rows[1::2]], [mkdtemp(dir=temporary_directory)] * 2))

    peer = Peer("pytesseract by row", CachedCall(run_peer_loop, size))
    cold = CachedCall(create_ocr_call(_ROWS, None, 1).work, size)
    once = partial(Case, unit=_UNIT, rounds=1, measure_growth=False)
    run_ocr(all_rows[-3:], warm := mkdtemp(dir=temporary_directory))
    yield once("Reading the same images", lambda _: Call(partial(engine.read, images), size), peer, (2, 3))
    yield once("`ocr`, with drawing, second readings and alignment", lambda _: cold, peer, (2, 3))
    with ProcessPoolExecutor(2) as workers:
        list(workers.map(run_ocr, [all_rows[-20:], all_rows[-40:-20]], [warm] * 2))
        yield once(
            "The same on two workers, by the clock",
            lambda _: Call(run_on_two_workers, size),
            peer,
            (3.8,),
            use_wall_time=True,
        )
    yield once("`ocr`, 16 rows", partial(create_ocr_call, _ROWS // 10, None), peer, measure_growth=True)
    yield once("`ocr`, warm cache", partial(create_ocr_call, _ROWS, warm), Peer("a cold cache", cold), (50,), rounds=3)
    yield Case("`ocr_channel`, protected", create_channel_call, peer, (5000,), _UNIT, rounds=3)
