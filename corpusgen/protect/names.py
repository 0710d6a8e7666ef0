"""Proper name detection: runs of capitalized words whose position does not explain the capital."""

import numpy as np

from corpusgen.arrays.kernels import Bytes, Codes, Keys, Mask, Positions, inner_kernel, kernel
from corpusgen.arrays.offsets import find_positions
from corpusgen.arrays.texts import Texts
from corpusgen.arrays.unicode import DIGIT, IS_UPPERCASE, LOWER, LOWERCASE, PROPERTIES, SPACE, WORD, Properties
from corpusgen.arrays.words import Slots, compute_word_keys, look_up_keys
from corpusgen.protect.lexicon_lookup import SUFFIX_LENGTH, load_case_counts, load_common_noun_suffixes
from corpusgen.protect.merging import Ranges
from corpusgen.text.spans import Spans

_SENTENCE_START = 1
"""The word starts a sentence or a line, so it would be capitalized in any case."""
_JOINED = 2
"""Only a space, hyphen, apostrophe or an initial's period separates it from the previous capitalized word."""
_ALL_CAPS = 4
"""It has several letters, all capitals."""
_INITIAL = 8
_NUMERAL = 16
_HEADING = 32
"""Its row has no lowercase word, so capitalization is uninformative."""
_AFTER_DELIMITER = 64
"""It follows a quotation mark, bracket or dash within a sentence."""
_NEAR = 128
"""At most `_MAX_GAP` characters separate it from the previous capitalized word."""
_NOT_POSITIONAL = ~(_SENTENCE_START | _AFTER_DELIMITER)
_MAX_GAP = len(" pentru „")

# Thresholds on a word's lowercase count in the lexicon.
_RARE_COUNT, _COMMON_COUNT = 5, 50


def find_names(texts: Texts, reserved: Spans) -> Ranges:
    """Return the sorted ranges of the names outside the `reserved` spans."""
    (lexicon, counts), suffixes = load_case_counts(), load_common_noun_suffixes()
    tables = lexicon.keys, lexicon.slots, counts, suffixes.keys, suffixes.slots, IS_UPPERCASE, LOWER, PROPERTIES
    ranges = _find_name_ranges(texts.codes, texts.offsets, reserved.start, reserved.end, *tables)
    return ranges[0], ranges[1]


@kernel
def _find_name_ranges(
    codes: Codes,
    offsets: Positions,
    reserved_start: Positions,
    reserved_end: Positions,
    lexicon_keys: Keys,
    lexicon_slots: Slots,
    counts: Positions,
    suffix_keys: Keys,
    suffix_slots: Slots,
    is_uppercase: Mask,
    lower: Codes,
    properties: Properties,
) -> Positions:
    """Return the starts (row 0) and the ends (row 1) of the names."""
    start, end, flags = _find_capitalized_words(codes, offsets, is_uppercase, reserved_start, reserved_end, properties)
    suffix_start = np.empty_like(start)
    for word in range(len(start)):
        suffix_start[word] = max(start[word], end[word] - SUFFIX_LENGTH)
    lexicon_index = look_up_keys(lexicon_keys, lexicon_slots, compute_word_keys(codes, start, end, lower))
    suffix_index = look_up_keys(suffix_keys, suffix_slots, compute_word_keys(codes, suffix_start, end, lower))
    return _select_names(codes, start, end, flags, lexicon_index, suffix_index, counts)


@kernel
def _find_capitalized_words(
    codes: Codes,
    offsets: Positions,
    is_uppercase: Mask,
    reserved_start: Positions,
    reserved_end: Positions,
    properties: Properties,
) -> tuple[Positions, Positions, Bytes]:
    """Return the start, end and flags of each capitalized word outside the reserved ranges."""
    capitals = find_positions(codes, is_uppercase)
    capacity = len(capitals)
    start, end, word_flags = np.empty(capacity, np.int64), np.empty(capacity, np.int64), np.empty(capacity, np.uint8)
    count = span = capital = 0
    for row in range(len(offsets) - 1):
        first, last, first_word = offsets[row], offsets[row + 1], count
        while capital < len(capitals) and capitals[capital] < last:
            position = stop = capitals[capital]
            capital += 1
            if position > first and properties[codes[position - 1]] & (WORD | DIGIT):
                continue
            combined_properties, is_numeral = 0, True
            while stop < last and properties[codes[stop]] & (WORD | DIGIT):
                combined_properties |= properties[codes[stop]]
                is_numeral &= codes[stop] in (0x49, 0x56, 0x58)
                stop += 1
            while span < len(reserved_end) and reserved_end[span] <= position:
                span += 1
            if stop == position or (span < len(reserved_start) and reserved_start[span] < stop):
                continue
            flags = _classify_position(codes, properties, first, position)
            if stop - position == 1:
                flags |= _INITIAL
            elif not combined_properties & LOWERCASE:
                flags |= _NUMERAL if is_numeral else _ALL_CAPS
            if count > first_word and _is_name_joiner(
                codes, end[count - 1], position, word_flags[count - 1] & _INITIAL != 0
            ):
                flags = flags & _NOT_POSITIONAL | _JOINED
            if count > first_word and position - end[count - 1] <= _MAX_GAP:
                flags |= _NEAR
            start[count], end[count], word_flags[count] = position, stop, flags
            count += 1
        if count - first_word > 2 and not _has_lowercase_word(codes, properties, first, last):
            for word in range(first_word, count):
                word_flags[word] |= _HEADING
    return start[:count], end[:count], word_flags[:count]


@inner_kernel
def _classify_position(codes: Codes, properties: Properties, first: int, position: int) -> int:
    """Return `_SENTENCE_START`, `_AFTER_DELIMITER` or 0, from the characters that precede a word."""
    position_flag = 0
    for before in range(position - 1, first - 1, -1):
        code = codes[before]
        if properties[code] & (WORD | DIGIT):
            return position_flag
        if code in (0x2E, 0x21, 0x3F, 0x3A, 0x2026, 0x0A, 0x0D):  # . ! ? : … and line ends
            break
        if not (properties[code] & SPACE or code in (0x2C, 0x2F, 0x26, 0x2B)):  # , / & +
            position_flag = _AFTER_DELIMITER
    return _SENTENCE_START


@inner_kernel
def _is_name_joiner(codes: Codes, end: int, start: int, after_initial: bool) -> bool:
    if after_initial and codes[end] == 0x2E:
        return start == end + 1 or (start == end + 2 and codes[end + 1] in (0x20, 0xA0))
    return start == end + 1 and codes[end] in (0x20, 0xA0, 0x2D, 0x27, 0x2019, 0x26)


@inner_kernel
def _has_lowercase_word(codes: Codes, properties: Properties, first: int, last: int) -> bool:
    for position in range(first + 1, last - 1):
        if (
            properties[codes[position]] & properties[codes[position + 1]] & LOWERCASE
            and properties[codes[position - 1]] & SPACE
        ):
            return True
    return False


@kernel
def _select_names(
    codes: Codes,
    start: Positions,
    end: Positions,
    word_flags: Bytes,
    lexicon_index: Positions,
    suffix_index: Positions,
    counts: Positions,
) -> Positions:
    is_name, is_weak = np.zeros(len(start) + 1, dtype=np.bool_), np.zeros(len(start), dtype=np.bool_)
    # Right to left, because a following name makes this word a likely name: Banca Națională, I. L. Caragiale.
    for word in range(len(start) - 1, -1, -1):
        flags = word_flags[word]
        lowercase_count, capitalized_count = (
            int(suffix_index[word] >= 0 and end[word] - start[word] >= 2 * SUFFIX_LENGTH),
            0,
        )
        if lexicon_index[word] >= 0:
            lowercase_count, capitalized_count = counts[0, lexicon_index[word]], counts[1, lexicon_index[word]]
        is_joined_to_next = word + 1 < len(start) and word_flags[word + 1] & _JOINED != 0
        precedes_name = is_joined_to_next and is_name[word + 1]
        if flags & _INITIAL:
            has_period = is_joined_to_next and codes[end[word]] != 0x20
            is_name[word] = has_period and (precedes_name or word_flags[word + 1] & _INITIAL != 0)
        elif flags & _NUMERAL:
            continue
        elif flags & (_HEADING | _ALL_CAPS) == _HEADING | _ALL_CAPS:
            is_name[word] = capitalized_count > lowercase_count
        elif flags & (_HEADING | _ALL_CAPS):
            is_name[word] = capitalized_count >= lowercase_count
        elif flags & _SENTENCE_START:
            is_name[word] = capitalized_count >= lowercase_count or (
                precedes_name and (capitalized_count * 25 >= lowercase_count or lowercase_count < _RARE_COUNT)
            )
            is_weak[word] = capitalized_count < 4 * lowercase_count
        elif flags & _AFTER_DELIMITER and not precedes_name:
            is_name[word], is_weak[word] = capitalized_count * 5 >= lowercase_count, capitalized_count < lowercase_count
        else:
            is_name[word] = capitalized_count * 300 >= lowercase_count or lowercase_count < _COMMON_COUNT
            is_weak[word] = lexicon_index[word] >= 0 and capitalized_count < lowercase_count
    # Left to right, because a name extends over the words joined to it: Zona Verde, Carol II, Mihai B.
    for word in range(1, len(start)):
        if word_flags[word] & (_JOINED | _HEADING | _ALL_CAPS) == _JOINED and is_name[word - 1]:
            is_name[word] |= codes[end[word - 1]] != 0x2E or word_flags[word] & _INITIAL != 0
    ranges, count = np.empty((2, len(start)), dtype=np.int64), 0
    for word in range(len(start)):
        # A capitalized common word is part of a name only near another name (Camera de Comerț, but not Legea).
        after_name = word_flags[word] & _NEAR != 0 and is_name[word - 1]
        before_name = is_name[word + 1] and word_flags[word + 1] & _NEAR != 0
        if is_name[word] and (after_name or before_name or not is_weak[word]):
            if not (word_flags[word] & _JOINED and after_name):
                ranges[0, count] = start[word]
                count += 1
            ranges[1, count - 1] = end[word]
    return ranges[:, :count]
