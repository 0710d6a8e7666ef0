"""Font loading and line rendering."""

from dataclasses import dataclass, field
from functools import cache, lru_cache
from hashlib import sha256
from importlib.metadata import distribution
from io import BytesIO
from pathlib import Path

from fontTools.ttLib import TTFont, TTLibError
from PIL import Image, ImageDraw, ImageFont

from corpusgen.errors import UserError
from corpusgen.romanian.letters import MARKED_LETTERS

DEFAULT_FONTS = (
    "DejaVuSerif",
    "DejaVuSerif-Italic",
    "DejaVuSans",
    "DejaVuSans-Bold",
    "DejaVuSans-Oblique",
    "DejaVuSansMono",
)
FONT_SIZES = (22, 26, 30)
"""Font sizes in pixels per em."""

_REQUIRED_CHARACTERS = MARKED_LETTERS + "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ "
# In ems. Tesseract scales a line to a fixed height and its run time is proportional to the width, so a taller, narrower
# image is faster. Beyond these values, or with a wider margin, it misrecognizes undegraded text.
_LINE_HEIGHT, _BASELINE, _MARGIN, _MAX_MEAN_ADVANCE = 1.5, 1.05, 0.1, 0.45
_WIDTH_SAMPLE = "peste un deal se vede lumina din casa bunicilor"


@dataclass(frozen=True)
class Font:
    """A TrueType or OpenType font, identified by its file name and SHA-256."""

    name: str
    digest: str
    data: bytes = field(repr=False, compare=False)
    characters: frozenset[str] = field(repr=False, compare=False)

    def render_line(self, text: str, size: int) -> Image.Image:
        """Render `text` white on black, so that a pixel's value is its ink coverage. Wide faces are condensed."""
        face, scale = self.load_face(size), self._compute_horizontal_scale()
        image = Image.new("L", (round(face.getlength(text) + 2 * _MARGIN * size), round(_LINE_HEIGHT * size)))
        ImageDraw.Draw(image).text((_MARGIN * size, round(_BASELINE * size)), text, 255, face, anchor="ls")
        return image.resize((round(image.width * scale), image.height), Image.Resampling.BILINEAR)

    def load_face(self, size: int) -> ImageFont.FreeTypeFont:
        """Return the cached Pillow font at `size` pixels per em."""
        return _load_face(self, size)

    def _compute_horizontal_scale(self) -> float:
        return min(1, _MAX_MEAN_ADVANCE * 100 * len(_WIDTH_SAMPLE) / self.load_face(100).getlength(_WIDTH_SAMPLE))


@cache
def load_bundled_font(name: str) -> Font:
    """Load one of matplotlib's DejaVu faces, which are identical on every system.

    Args:
        name: The font's file name without its extension, such as an item of `DEFAULT_FONTS`.

    Returns:
        The font.
    """
    return load_font(Path(str(distribution("matplotlib").locate_file(f"matplotlib/mpl-data/fonts/ttf/{name}.ttf"))))


def load_font(path: Path) -> Font:
    """Load a font file and check that it covers the Romanian alphabet.

    Args:
        path: A .ttf or .otf file.

    Returns:
        The font.

    Raises:
        UserError: `path` does not exist, is not a font, or lacks a required letter.
    """
    if not path.is_file():
        raise UserError(f"font file {path} does not exist; expected the path of a .ttf or .otf file")
    return _parse_font(path.name, path.read_bytes())


@lru_cache(maxsize=32)
def _parse_font(name: str, data: bytes) -> Font:
    try:
        character_map = TTFont(BytesIO(data), fontNumber=0, lazy=True).getBestCmap() or {}
        font = Font(name, sha256(data).hexdigest(), data, frozenset(map(chr, character_map)))
        face = font.load_face(FONT_SIZES[0])
    except TTLibError, OSError, KeyError:
        raise UserError(f"{name} is not a TrueType or OpenType font; expected a .ttf or .otf file") from None
    # Some fonts map a letter to an empty glyph.
    blank = {letter for letter in _REQUIRED_CHARACTERS.strip() if not face.getmask(letter).getbbox()}
    if missing := [letter for letter in _REQUIRED_CHARACTERS if letter in blank or letter not in font.characters]:
        raise UserError(f"the font {name} lacks {', '.join(missing[:10])}; use a font that covers Romanian")
    return font


@lru_cache(maxsize=128)
def _load_face(font: Font, size: int) -> ImageFont.FreeTypeFont:
    # The Raqm layout engine is not installed on every system, and positions glyphs differently.
    return ImageFont.truetype(BytesIO(font.data), size, layout_engine=ImageFont.Layout.BASIC)
