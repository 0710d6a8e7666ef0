"""Unicode properties and case mappings, as lookup tables indexed by code point."""

import numpy as np
import regex
from numpy.typing import NDArray

from corpusgen.romanian.letters import CODE_POINT_COUNT, UNMARKED, build_translation_table
from corpusgen.system.disk_cache import cache_on_disk

type Properties = NDArray[np.uint16]

LETTER = 1
MARK = 2
UPPERCASE = 4
LOWERCASE = 8
DIGIT = 16
SPACE = 32
JOINS_PREVIOUS = 64
"""Flag of a character that may form one grapheme cluster with the preceding character."""
JOINS_NEXT = 128
"""Flag of a character that may form one grapheme cluster with the following character."""
UNSTABLE = 256
"""Flag of a character that NFC may change. A text without such a character is in NFC."""

WORD = LETTER | MARK

_PATTERNS = {
    MARK: r"\p{M}",
    JOINS_PREVIOUS: r"\p{GCB=Extend}\p{GCB=SpacingMark}\p{GCB=ZWJ}\p{GCB=V}\p{GCB=T}\p{GCB=RI}\p{NFC_QC=M}",
    JOINS_NEXT: r"\p{GCB=ZWJ}\p{GCB=Prepend}\p{GCB=L}\p{InCB=Linker}",
    UNSTABLE: r"\p{NFC_QC=N}\p{NFC_QC=M}\P{ccc=0}",
}
# The planes outside these ranges are unassigned or private.
_ASSIGNED_RANGES = ((0, 0x40000), (0xE0000, 0xE1000))
# Case is mapped for the Latin, Greek and Cyrillic blocks.
_CASED_END = 0x2000


@cache_on_disk
def _build_property_table() -> Properties:
    table = np.zeros(CODE_POINT_COUNT, dtype=np.uint16)
    for first, last in _ASSIGNED_RANGES:
        block = table[first:last]
        characters = np.arange(first, last, dtype=np.uint32).view("U1")
        for flag, predicate in (
            (LETTER, np.strings.isalpha),
            (UPPERCASE, np.strings.isupper),
            (LOWERCASE, np.strings.islower),
            (DIGIT, np.strings.isdecimal),
            (SPACE, np.strings.isspace),
        ):
            block[predicate(characters)] |= flag
        text = characters.tobytes().decode("utf-32-le", "surrogatepass")
        for flag, members in _PATTERNS.items():
            for match in regex.finditer(f"[{members}]+", text):
                block[match.start() : match.end()] |= flag
    return table


def _find_case_pairs() -> dict[str, str]:
    """Map each lowercase letter to its uppercase form where the mapping is reversible (not ß, İ or ſ)."""
    lowercase_letters = (letter for letter in map(chr, range(_CASED_END)) if letter.islower())
    return {lower: upper for lower in lowercase_letters if (upper := lower.upper()) != lower and upper.lower() == lower}


PROPERTIES = _build_property_table()
IS_UPPERCASE = PROPERTIES & UPPERCASE != 0

_PAIRS = {lower: upper for lower, upper in _find_case_pairs().items() if len(upper) == 1}
UPPER = build_translation_table(_PAIRS)
LOWER = build_translation_table({upper: lower for lower, upper in _PAIRS.items()})
FOLDED = LOWER.copy()
"""Maps a character to its lowercase form without a Romanian mark."""
FOLDED[:_CASED_END] = UNMARKED[LOWER[:_CASED_END]]
