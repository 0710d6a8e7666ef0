"""The classes of a letter: 0 for no mark, 1 for ă, î, ș or ț, 2 for â, and 3 for a letter that is left unchanged.

Stored models depend on these values.
"""

import numpy as np

from corpusgen.arrays import unicode
from corpusgen.arrays.kernels import Codes, Positions
from corpusgen.arrays.texts import Texts
from corpusgen.arrays.unicode import FOLDED, PROPERTIES, UPPERCASE
from corpusgen.romanian.letters import BASE, COMMA_BELOW, build_translation_table, membership
from corpusgen.romanian.substitutes import INVERTED_BREVE, STYLES

KEEP_CLASS = 3
"""The class of a letter that is not Romanian and is left unchanged, such as the ã of São."""
CLASS_COUNT = 4
"""The number of classes."""
IGNORE_INDEX = -100
"""The label of a character that cannot take a mark. PyTorch's and transformers' losses skip it by default."""

_LETTER_BY_LOOK_ALIKE = {
    look_alike: letter for style in (*STYLES["look_alike"], INVERTED_BREVE) for letter, look_alike in style.items()
}
_STANDARD_LETTER = build_translation_table(_LETTER_BY_LOOK_ALIKE)[COMMA_BELOW]

MARK = (membership("ăîșțĂÎȘȚ") + np.uint8(2) * membership("âÂ"))[_STANDARD_LETTER]
"""The mark of each code point. Substitutes count as the letter that they replace: ş as ș, ã as ă."""

IS_LOOK_ALIKE = membership("".join(_LETTER_BY_LOOK_ALIKE))
"""Whether a letter can be either a substitute for a Romanian one (ţarã) or a foreign letter (São)."""

UNMARKED = FOLDED[_STANDARD_LETTER]
"""Each code point in lower case, without a Romanian mark or a substitute for one."""

IS_CANDIDATE = (BASE != 0) & (UNMARKED == BASE)
"""Whether a restorer may change a letter. Other forms of a, i, s and t (á, š, ï) belong to other languages."""


def _build_marked_letter_table() -> Codes:
    codes = np.flatnonzero(BASE)
    letters = np.zeros((2, 0x80, 3), dtype=np.uint32)
    for forms in ("aăâ", "iîî", "sșș", "tțț"):
        letters[:, ord(forms[0])] = [[*map(ord, forms)], [*map(ord, forms.upper())]]
    table = np.zeros((codes[-1] + 1, 3), dtype=np.uint32)
    table[codes] = letters[(PROPERTIES[codes] & UPPERCASE != 0).astype(np.int64), BASE[codes]]
    return table


MARKED_LETTER = _build_marked_letter_table()
"""`MARKED_LETTER[code, mark]` is the base letter of `code` with that mark, in the same case."""


def encode_classes(target: Codes) -> Positions:
    """Return the class of each letter of `target`. A look-alike has `KEEP_CLASS`."""
    return np.where(IS_LOOK_ALIKE[target], KEEP_CLASS, MARK[target]).astype(np.int64)


def decode_classes(texts: Texts, positions: Positions, classes: Positions) -> Codes:
    """Return the character that each of `classes` selects for the a, i, s or t at the corresponding position."""
    letters = texts.codes[positions]
    # A letter with a combining mark is part of a larger grapheme cluster.
    is_unchanged = (classes == KEEP_CLASS) | (PROPERTIES[texts.beside(positions, 1)] & unicode.MARK != 0)
    return np.where(is_unchanged, letters, MARKED_LETTER[letters, classes % KEEP_CLASS])
