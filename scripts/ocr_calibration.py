"""Add the installed Tesseract to `corpusgen/ocr/calibration.json`. Run it once with each version on the PATH."""

import json
from pathlib import Path

from corpusgen.ocr import calibration
from corpusgen.ocr.degradation import PROFILES
from corpusgen.ocr.engine import find_engine
from corpusgen.ocr.fonts import DEFAULT_FONTS, load_bundled_font


def main() -> None:
    engine, table = find_engine(), calibration.load_bundled_curves()
    for font in map(load_bundled_font, DEFAULT_FONTS):
        for profile in PROFILES:
            table[calibration.format_curve_key(engine, font, profile)] = list(
                calibration.measure_curve(engine, font, profile)
            )
    entries = ",\n".join(f"  {json.dumps(key)}: {curve}" for key, curve in table.items())
    Path(calibration.__file__).with_suffix(".json").write_text(f"{{\n{entries}\n}}\n")


if __name__ == "__main__":
    main()
