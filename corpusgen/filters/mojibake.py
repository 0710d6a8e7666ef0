"""Detection of text that was decoded with the wrong encoding."""

import numpy as np

from corpusgen.arrays.kernels import Codes, Mask
from corpusgen.arrays.offsets import find_positions
from corpusgen.arrays.texts import Texts
from corpusgen.arrays.unicode import LETTER, LOWERCASE, PROPERTIES, SPACE
from corpusgen.protect.merging import is_covered
from corpusgen.romanian.letters import CEDILLA_LETTERS, MARKED_LETTERS, membership
from corpusgen.text.spans import Spans

# The first two characters of a Romanian letter or punctuation mark whose UTF-8 is decoded with a legacy code page.
_MISDECODED_PREFIXES = {
    decoded[:2]
    for character in MARKED_LETTERS + CEDILLA_LETTERS + "„”–—…’"
    for encoding in ("cp1252", "cp1250", "latin-1")
    if "\ufffd" not in (decoded := character.encode().decode(encoding, errors="replace"))[:2]
}
_MISDECODED_PAIRS = [ord(pair[0]) << 32 | ord(pair[1]) for pair in _MISDECODED_PREFIXES]
# Control characters, the private use area and the replacement character.
_INVALID = "".join(map(chr, [*range(9), *range(0x0E, 0x20), *range(0x7F, 0xA0), *range(0xE000, 0xF900), 0xFFFD]))
_IS_INVALID = membership(_INVALID)
_PREFILTER = membership("".join(pair[1] for pair in _MISDECODED_PREFIXES) + _INVALID + "ºªÞþ?,")


def detect_mojibake(texts: Texts, frozen_spans: Spans) -> Mask:
    """Return a mask of the rows of `texts` that have an encoding error outside `frozen_spans`."""
    positions = find_positions(texts.codes, _PREFILTER)
    next_codes = texts.codes.take(positions + 1, mode="clip")
    positions = positions[(texts.codes[positions] != ord(",")) | (next_codes != ord(" "))]
    rows = texts.find_rows(positions)

    def get_adjacent_codes(shift: int) -> Codes:
        is_in_row = (positions + shift >= texts.offsets[rows]) & (positions + shift < texts.offsets[rows + 1])
        return np.where(is_in_row, texts.codes.take(positions + shift, mode="clip"), ord(" "))

    def is_any_of(codes: Codes, characters: str) -> Mask:
        return np.isin(codes, list(map(ord, characters)))

    second_previous, previous, current, following = map(get_adjacent_codes, (-2, -1, 0, 1))
    follows_lowercase, precedes_lowercase = (PROPERTIES[codes] & LOWERCASE != 0 for codes in (previous, following))
    starts_word = PROPERTIES[previous] & SPACE != 0
    follows_single_letter = PROPERTIES[second_previous] & LETTER == 0
    is_error = _IS_INVALID[current] | np.isin(previous.astype(np.int64) << 32 | current, _MISDECODED_PAIRS)
    # CP1250 decoded as Latin-1. The ordinal indicators of nº and 1ª do not match.
    is_error |= is_any_of(current, "ºªÞþ") & (precedes_lowercase | (follows_lowercase & ~follows_single_letter))
    # An encoding that lacks ș and ț replaces them with a question mark.
    is_error |= is_any_of(current, "?") & precedes_lowercase & (follows_lowercase | starts_word)
    # PDF extraction can turn a comma below into a separate character: s,i and t,ară.
    is_detached_comma = is_any_of(current, ",") & is_any_of(previous, "sStT") & precedes_lowercase
    is_error |= is_detached_comma & (follows_single_letter | is_any_of(following, "iă"))
    return np.bincount(rows[is_error & ~is_covered(frozen_spans, positions)], minlength=len(texts)) > 0
