"""Draw `docs/images/ocr.png`: a contact sheet of one sentence in each profile."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from corpusgen.arrays.texts import Texts
from corpusgen.ocr.degradation import PROFILES
from corpusgen.transforms import Pipeline
from corpusgen.transforms.ocr import Ocr

SENTENCE = "Fata de peste drum și-a pierdut cheile în grădină, după ploaie."


def main() -> None:
    batch = Pipeline().create_batch(Texts.from_strings([SENTENCE]))
    sheets = [
        Ocr(profile=name).draw_contact_sheet(batch, batch.create_random(seed)) for seed, name in enumerate(PROFILES)
    ]
    width = max(sheet.width for sheet in sheets)
    pixels = np.vstack([ImageOps.expand(sheet, (0, 0, width - sheet.width, 0), 255) for sheet in sheets])
    Image.fromarray(pixels).quantize(16).save(Path(__file__).parents[1] / "docs/images/ocr.png", optimize=True)


if __name__ == "__main__":
    main()
