"""The Romanian letters, as strings and as lookup tables indexed by code point."""

import sys
import unicodedata
from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

CODE_POINT_COUNT = sys.maxunicode + 1

MARKED_LETTERS = "ăâîșțĂÂÎȘȚ"
CEDILLA_LETTERS = "şţŞŢ"
CANDIDATE_BASES = "aist"

# No character past the Ångström sign decomposes to a, i, s or t.
_LAST_CANDIDATE = 0x212B


def build_translation_table(pairs: Mapping[str, str]) -> NDArray[np.uint32]:
    """Build a table that maps code points to code points.

    Args:
        pairs: The replacement of each character. Other characters map to themselves.

    Returns:
        An array indexed by code point.
    """
    table = np.arange(CODE_POINT_COUNT, dtype=np.uint32)
    table[[ord(old) for old in pairs]] = [ord(new) for new in pairs.values()]
    return table


def membership(letters: str) -> NDArray[np.bool_]:
    """Build a boolean lookup table for a set of characters.

    Args:
        letters: The characters in the set.

    Returns:
        An array indexed by code point that is true for `letters`.
    """
    table = np.zeros(CODE_POINT_COUNT, dtype=np.bool_)
    table[[ord(letter) for letter in letters]] = True
    return table


def _build_base_table() -> NDArray[np.uint8]:
    table = np.zeros(CODE_POINT_COUNT, dtype=np.uint8)
    for code in range(_LAST_CANDIDATE + 1):
        base = unicodedata.normalize("NFD", chr(code))[0]
        if base.isascii() and base.lower() in CANDIDATE_BASES:
            table[code] = ord(base.lower())
    return table


UNMARKED = build_translation_table(dict(zip(MARKED_LETTERS + CEDILLA_LETTERS, "aaistAAISTstST", strict=True)))
"""Maps a character to its form without a Romanian mark or cedilla. Other marks (ü, é, ã) are retained."""

COMMA_BELOW = build_translation_table(dict(zip(CEDILLA_LETTERS, "șțȘȚ", strict=True)))
"""Maps a letter with a legacy cedilla to its comma-below form."""

CEDILLAS = membership(CEDILLA_LETTERS)

MARKED = membership(MARKED_LETTERS + CEDILLA_LETTERS)
"""Whether a character has a Romanian mark, the legacy cedilla included."""

BASE = _build_base_table()
"""Maps a candidate (any form of a, i, s or t, such as Ă, ş or ã) to its unmarked lowercase letter, and others to 0."""
