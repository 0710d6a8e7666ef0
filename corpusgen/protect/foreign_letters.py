"""Detection of words in other scripts, and of foreign words whose ş or ã is not a substitute for ș or ă."""

from functools import cache

import numpy as np
import regex

from corpusgen.arrays.kernels import Bytes, Codes, Keys, Mask, Positions, kernel
from corpusgen.arrays.offsets import find_positions
from corpusgen.arrays.texts import Texts
from corpusgen.arrays.unicode import LOWER, PROPERTIES, UPPERCASE, WORD, Properties
from corpusgen.arrays.words import compute_word_keys
from corpusgen.protect.lexicon_lookup import is_in_lexicon
from corpusgen.protect.merging import (
    NO_RANGES,
    Ranges,
    concatenate_ranges,
    create_ranges,
    find_matches_in_rows,
    is_covered,
)
from corpusgen.protect.word_scan import FOREIGN_WORDS_PATH
from corpusgen.system.disk_cache import cache_on_disk
from corpusgen.text.spans import Spans

AMBIGUOUS_LETTERS = "şŞãÃ"
"""Letters of Turkish and Portuguese that are also substitutes for ș and ă in Romanian text."""

# Flags of a letter, and of a word that contains it.
_AMBIGUOUS, _FOREIGN, _ROMANIAN, _COMMA, _CEDILLA = (1 << bit for bit in range(5))
_CAPITALIZED, _ROW_HAS_COMMA = 32, 64
_MAX_LATIN = 0x370
"""Below this code point, every letter is Latin or of no script."""

_OTHER_WORD = r"(?<![\p{L}\p{M}])[\p{L}--[\p{Latin}\p{Common}]][[\p{L}\p{M}]--\p{Latin}]*+(?!\p{Latin})"
_OTHER_SCRIPT = rf"(?V1){_OTHER_WORD}(?:[^\p{{L}}\r\n]{{1,4}}+{_OTHER_WORD})*+"
_PORTUGUESE_ENDING = r"(?i)ão|ães?$"
_ROMANIAN_SPELLING = r"(?i)ea|oa|i[aeu]|[cg]h|ş[ck]|şt[ei]|[xv]ş|ş(?:ul|ului|ilor|oiu?|an|eni)$|^.{0,3}$"
"""Letter sequences that are typical of Romanian names and of Russian names in Romanian spelling."""


def find_foreign_letters(texts: Texts, reserved: Spans) -> Ranges:
    """Return the unsorted ranges of other scripts and of foreign words with ş or ã, except inside `reserved` spans."""
    is_trigger, letter_flags = _build_letter_tables()
    if not len(positions := find_positions(texts.codes, is_trigger)):
        return NO_RANGES
    is_latin = texts.codes[positions] < _MAX_LATIN
    start, end = concatenate_ranges(
        create_ranges(find_matches_in_rows(texts, positions[~is_latin], regex.compile(_OTHER_SCRIPT)))
        if not is_latin.all()
        else NO_RANGES,
        _find_foreign_spellings(texts, positions[is_latin], letter_flags),
    )
    is_unreserved = ~(is_covered(reserved, start) & is_covered(reserved, end - 1))
    return start[is_unreserved], end[is_unreserved]


@cache
def _build_letter_tables() -> tuple[Mask, Bytes]:
    """Return whether each code point starts a search, and the flags of each Latin letter."""
    is_trigger = PROPERTIES & WORD != 0
    is_trigger[:_MAX_LATIN] = False
    is_trigger[[*map(ord, AMBIGUOUS_LETTERS)]] = True
    letter_flags = np.zeros(_MAX_LATIN, dtype=np.uint8)
    for flag, letters in (
        (_AMBIGUOUS, AMBIGUOUS_LETTERS),
        (_FOREIGN, "çÇğĞıİöÖüÜəƏõÕ"),
        (_ROMANIAN, "ăĂâÂîÎțȚţŢșȘ"),
        (_COMMA, "șȘțȚ"),
        (_CEDILLA, "şŞţŢ"),
    ):
        letter_flags[[*map(ord, letters)]] |= flag
    return is_trigger, letter_flags


@cache_on_disk
def _load_foreign_spelling_keys() -> Keys:
    with np.load(FOREIGN_WORDS_PATH) as archive:
        return np.asarray(archive["spelling_keys"])


def _find_foreign_spellings(texts: Texts, positions: Positions, letter_flags: Bytes) -> Ranges:
    start, end, flags = _find_ambiguous_words(texts.codes, texts.offsets, positions, letter_flags, PROPERTIES)
    if not len(start):
        return NO_RANGES
    keys, known_keys = compute_word_keys(texts.codes, start, end, LOWER), _load_foreign_spelling_keys()
    is_foreign = (flags & _FOREIGN != 0) | (known_keys.take(known_keys.searchsorted(keys), mode="clip") == keys)
    for word in np.flatnonzero(~is_foreign & (flags & (_CEDILLA | _ROW_HAS_COMMA) != _CEDILLA)).tolist():
        text, bounds = texts.get_substring(start[word], end[word]), (start[word : word + 1], end[word : word + 1])
        if flags[word] & _CEDILLA:
            is_foreign[word] = not (regex.search(_ROMANIAN_SPELLING, text) or is_in_lexicon(texts, *bounds)[0])
        else:
            is_foreign[word] = bool(regex.search(_PORTUGUESE_ENDING, text))
    return start[is_foreign], end[is_foreign]


@kernel
def _find_ambiguous_words(
    codes: Codes, offsets: Positions, positions: Positions, letter_flags: Bytes, properties: Properties
) -> tuple[Positions, Positions, Bytes]:
    """Return the start, end and flags of the words at `positions` that may be foreign.

    Such a word has no Romanian letter, and it is capitalized or has a foreign letter. `_ROW_HAS_COMMA` is set if its
    row has a comma-below letter, and no cedilla outside such words.
    """
    start, end = np.empty(len(positions), np.int64), np.empty(len(positions), np.int64)
    word_flags = np.empty(len(positions), np.uint8)
    count = index = 0
    for row in range(len(offsets) - 1):
        row_start, row_end, first_word = offsets[row], offsets[row + 1], count
        word_end, has_romanian_cedilla = row_start, False
        while index < len(positions) and positions[index] < row_end:
            word_start = positions[index]
            index += 1
            if word_start < word_end:
                continue
            while word_start > row_start and properties[codes[word_start - 1]] & WORD:
                word_start -= 1
            word_end, flags = word_start, _CAPITALIZED if properties[codes[word_start]] & UPPERCASE else 0
            while word_end < row_end and properties[codes[word_end]] & WORD:
                flags |= int(letter_flags[codes[word_end]]) if codes[word_end] < _MAX_LATIN else 0
                word_end += 1
            if flags & (_CAPITALIZED | _FOREIGN) and not flags & _ROMANIAN:
                start[count], end[count], word_flags[count] = word_start, word_end, flags
                count += 1
            else:
                has_romanian_cedilla |= flags & _CEDILLA != 0
        if count > first_word and not has_romanian_cedilla:
            has_comma = False
            for position in range(row_start, row_end):
                if codes[position] < _MAX_LATIN:
                    letter = letter_flags[codes[position]]
                    has_comma |= letter & _COMMA != 0
                    has_romanian_cedilla |= letter & (_CEDILLA | _ROMANIAN) == _CEDILLA | _ROMANIAN
            if has_comma and not has_romanian_cedilla:
                for word in range(first_word, count):
                    word_flags[word] |= _ROW_HAS_COMMA
    return start[:count], end[:count], word_flags[:count]
