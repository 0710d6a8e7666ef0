"""The `ocr` step."""

from typing import TYPE_CHECKING, Annotated, ClassVar, Literal, get_args

import numpy as np
from pydantic import BeforeValidator, Field, JsonValue

from corpusgen.arrays.randomness import RowRandom
from corpusgen.text.apply import apply_edits, filter_permitted_edits
from corpusgen.text.batch import Batch
from corpusgen.text.edits import Edits
from corpusgen.transforms.base import Transform
from corpusgen.transforms.parameters import RecipePath, Weights

# Pillow and pytesseract are imported on first use, so that pipelines without OCR do not pay their import time.
if TYPE_CHECKING:
    from PIL.Image import Image

    from corpusgen.ocr.fonts import Font
    from corpusgen.ocr.rate_control import OcrRateController

Profile = Literal["scan", "photocopy", "fax", "photo", "old_print"]
OcrRate = Annotated[float, Field(ge=0, le=0.3, strict=True)]

MAX_CONTACT_SHEET_ROWS = 20

_WRAP_SINGLE_VALUE = BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value])


class Ocr(Transform):
    """Render the text, degrade the image, and use the errors that Tesseract makes on it."""

    cer: OcrRate = 0.1
    """The character error rate outside frozen spans."""
    profile: Weights[Profile] = dict.fromkeys(sorted(get_args(Profile)), 1.0)
    """One degradation profile, or several with optional weights, from which each document samples one."""
    fonts: Annotated[tuple[RecipePath, ...], _WRAP_SINGLE_VALUE] = ()
    """TrueType or OpenType files, from which each document samples one. The default is six DejaVu faces."""

    max_task_bytes: ClassVar[int | None] = 5000

    def propose(self, batch: Batch, random: RowRandom) -> Edits:
        return self._create_controller(batch, random).sample_edits(self.cer) if self.cer else Edits.create_empty()

    def prepare(self) -> dict[str, JsonValue]:
        from corpusgen.ocr.calibration import calibrate_missing_curves, get_curve
        from corpusgen.ocr.engine import find_engine
        from corpusgen.ocr.recognition import get_toolchain_versions

        engine, fonts = find_engine(), self._load_fonts()
        profiles = [profile for profile, weight in self.profile.items() if weight]
        calibrate_missing_curves(engine, fonts, profiles)
        font_entries: list[JsonValue] = [
            {
                "name": font.name,
                "sha256": font.digest,
                "calibration": {profile: get_curve(engine, font, profile)._asdict() for profile in profiles},
            }
            for font in fonts
        ]
        return {"simulated": False, **get_toolchain_versions(engine), "fonts": font_entries}

    def draw_contact_sheet(self, batch: Batch, random: RowRandom) -> Image:
        """Draw the degraded lines of the first `MAX_CONTACT_SHEET_ROWS` rows, with their OCR output and final text.

        Args:
            batch: The rows before this step.
            random: The step's random numbers.

        Returns:
            A grayscale image.
        """
        from corpusgen.ocr.contact_sheet import draw_contact_sheet

        controller = self._create_controller(
            batch.restrict_to_rows(np.arange(len(batch)) < MAX_CONTACT_SHEET_ROWS), random
        )
        edits = filter_permitted_edits(batch, controller.sample_edits(self.cer), self.name)
        return draw_contact_sheet(controller.results, apply_edits(batch, edits, self.name).input.to_list())

    def _create_controller(self, batch: Batch, random: RowRandom) -> OcrRateController:
        from corpusgen.ocr.engine import find_engine
        from corpusgen.ocr.rate_control import OcrRateController

        return OcrRateController(batch, random, find_engine(), self._load_fonts(), self.profile)

    def _load_fonts(self) -> list[Font]:
        from corpusgen.ocr.fonts import DEFAULT_FONTS, load_bundled_font, load_font

        return [load_font(path) for path in self.fonts] or [load_bundled_font(name) for name in DEFAULT_FONTS]
