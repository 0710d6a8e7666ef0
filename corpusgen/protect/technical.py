"""Detection of URLs, e-mail addresses, paths and code."""

import re
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from corpusgen.arrays.kernels import Codes, Mask, Positions, inner_kernel, kernel
from corpusgen.arrays.offsets import find_positions
from corpusgen.arrays.texts import Texts
from corpusgen.arrays.unicode import DIGIT, IS_UPPERCASE, LETTER, LOWERCASE, PROPERTIES, SPACE, UPPERCASE, Properties
from corpusgen.protect.lexicon_lookup import is_romanian_word
from corpusgen.protect.merging import Ranges, create_ranges, find_matches_in_rows
from corpusgen.protect.technical_patterns import (
    DELIMITERS,
    compile_code_line_pattern,
    compile_delimited_pattern,
    compile_token_pattern,
)
from corpusgen.romanian.letters import membership

TECHNICAL_KINDS = ("url", "email", "path", "code")

_IS_DELIMITER = membership(DELIMITERS)
_CODE_LINE_HINT = re.compile(r"\$[ \0]|>>>|=[ \0]|@[\w.-]{1,64}:|[\]~][$#]|:\\")
_TRIGGERS = membership("./\\@_`(-$<>:%&#{[=+0123456789") | IS_UPPERCASE
"""The characters at which the prefilter inspects a token."""
_MAX_LOOKAHEAD = 160
"""The number of characters searched for arguments, attributes and directory names with spaces."""


def find_technical_ranges(texts: Texts) -> dict[str, Ranges]:
    """Return the ranges of each technical kind that occurs in `texts`. Delimited code may overlap other ranges."""
    candidate_codes, source_positions = _extract_candidate_tokens(texts.codes, texts.offsets, _TRIGGERS, PROPERTIES)
    if not len(candidate_codes):
        return {}
    candidate_text = str(candidate_codes.data, "utf-32-le")
    matches = list(compile_token_pattern().finditer(candidate_text))
    if ambiguous := [match for match in matches if match["ambiguous"]]:
        start, end = create_ranges(match.span("ambiguous") for match in ambiguous)
        is_word = is_romanian_word(texts, source_positions[start], source_positions[end])
        dropped = {match.start() for match, word in zip(ambiguous, is_word, strict=True) if word}
        matches = [match for match in matches if match.start() not in dropped]
    ranges_by_kind = defaultdict(list)
    for match in matches:
        kind = next(kind for kind in TECHNICAL_KINDS if match[kind])
        ranges_by_kind[kind].append((source_positions[match.start()], source_positions[match.end()]))
    if len(delimiters := find_positions(candidate_codes, _IS_DELIMITER)):
        ranges_by_kind["code"] += _match_delimited_code(texts, source_positions[delimiters])
    if hints := [match.start() for match in _CODE_LINE_HINT.finditer(candidate_text)]:
        ranges_by_kind["code"] += find_matches_in_rows(texts, source_positions[hints], compile_code_line_pattern())
    return {kind: create_ranges(ranges_by_kind[kind]) for kind in TECHNICAL_KINDS if kind in ranges_by_kind}


def _match_delimited_code(texts: Texts, delimiters: Positions) -> Iterator[tuple[int, int]]:
    """Yield the non-overlapping matches that start at one of the sorted positions `delimiters`."""
    pattern, text, text_row, row_start, covered_end = compile_delimited_pattern(), "", -1, 0, 0
    for position, row in zip(delimiters.tolist(), texts.find_rows(delimiters).tolist(), strict=True):
        if row != text_row:
            text, text_row, row_start = texts[row], row, int(texts.offsets[row])
        if position >= covered_end and (match := pattern.match(text, position - row_start)):
            covered_end = row_start + match.end()
            yield position, covered_end


@kernel
def _extract_candidate_tokens(
    codes: Codes, offsets: Positions, is_trigger: Mask, properties: Properties
) -> tuple[Codes, Positions]:
    """Return the tokens that a pattern might match, each terminated by NUL, and each character's source position."""
    triggers = find_positions(codes, is_trigger)
    starts, ends = [0][:0], [0][:0]
    size = trigger = 0
    for row in range(len(offsets) - 1):
        first, last = offsets[row], offsets[row + 1]
        covered_end = first
        while trigger < len(triggers) and triggers[trigger] < last:
            position = triggers[trigger]
            trigger += 1
            lookahead = _get_lookahead(codes, properties, position, first, last)
            if not lookahead or position + lookahead <= covered_end:
                continue
            if position >= covered_end:
                start = position
                while start > covered_end and not properties[codes[start - 1]] & SPACE:
                    start -= 1
                # The pattern of a short flag needs the end of the previous word.
                start = max(start - 2, covered_end) if codes[start] == ord("-") else start
                if start > covered_end or covered_end == first:
                    starts.append(start)
                    ends.append(start)
            covered_end = min(position + lookahead, last)
            while covered_end < last and not properties[codes[covered_end]] & SPACE:
                covered_end += 1
            size += covered_end - ends[-1]
            ends[-1] = covered_end
    candidate_codes, source_positions = (
        np.zeros(size + len(starts), dtype=np.uint32),
        np.empty(size + len(starts), dtype=np.int64),
    )
    write_index = 0
    for token in range(len(starts)):
        for position in range(starts[token], ends[token]):
            candidate_codes[write_index], source_positions[write_index] = codes[position], position
            write_index += 1
        source_positions[write_index] = ends[token]
        write_index += 1
    return candidate_codes, source_positions


@inner_kernel
def _get_lookahead(codes: Codes, properties: Properties, position: int, first: int, last: int) -> int:
    """Return the number of characters from `position` that the patterns need, or 0 if the context is prose."""
    code = codes[position]
    before = properties[codes[position - 1]] if position > first else SPACE
    after = properties[codes[position + 1]] if position + 1 < last else SPACE
    if properties[code] & UPPERCASE:
        start = position
        while start > first and properties[codes[start - 1]] & (LOWERCASE | DIGIT):
            start -= 1
        is_case_boundary = before & LOWERCASE or (
            before & DIGIT and position - 1 > first and properties[codes[position - 2]] & LOWERCASE
        )
        # One case boundary in a capitalized word is a name (McLeod, YouTube); code needs a second.
        if start > first and properties[codes[start - 1]] & UPPERCASE:
            is_case_boundary = is_case_boundary and start - 1 > first and properties[codes[start - 2]] & LETTER
        return 1 if is_case_boundary and after & LETTER else 0
    if code == ord("."):
        # Abbreviations (S.R.L., ș.a.m.d.), numbers and sentences without a space between them are prose.
        if position + 2 >= last:
            return 1 if after & LOWERCASE else 0
        second = properties[codes[position + 2]]
        extension = after & LOWERCASE and (
            codes[position + 2] != ord(".") or codes[position + 1] in (ord("c"), ord("h"))
        )
        return 1 if extension or after & second & UPPERCASE or (after & DIGIT and second & LOWERCASE) else 0
    if code == ord("-"):
        return 1 if after & LETTER and not before & (LETTER | DIGIT) else 0
    if code == ord("/"):
        if not before & (LETTER | DIGIT):
            return 0 if after & SPACE and before & SPACE else 1
        # Without a dot, only an address in digits or a directory with a short name (src/main) can be more than prose.
        letters = 1
        while letters < 6 and position - letters > first and properties[codes[position - letters - 1]] & LETTER:
            letters += 1
        return 1 if (after & LOWERCASE if before & DIGIT else 3 <= letters < 6) else 0
    if properties[code] & DIGIT:
        return 1 if before & LOWERCASE or (after & LOWERCASE and codes[position + 1] == ord("x")) else 0
    if code == ord("%"):
        return 0 if after & SPACE or before & DIGIT else 1
    if code == ord("&"):
        return 0 if after & SPACE else 1
    if code == ord("+"):
        return 1 if before & LETTER else 0
    if code == ord("["):
        return 0 if before & SPACE and after & (LETTER | DIGIT) else 1
    if code == ord(":"):
        if before & SPACE and after & LOWERCASE:
            return 1
        # A port follows a name or an address, and not an hour.
        is_time = before & DIGIT != 0
        for back in range(max(position - 4, first), position):
            is_time &= codes[back] != ord(".")
        return (
            1
            if (after & DIGIT and before & (LOWERCASE | DIGIT) and not is_time)
            or (position > first and codes[position - 1] == code)
            else 0
        )
    if code == ord("("):
        call = before & LETTER or (before & DIGIT and not after & DIGIT)
        call = call or (position > first and codes[position - 1] in (ord("_"), ord("]")))
        return _measure_distance_to_closing(codes, position, last, ord(")")) if call else 0
    if code in (ord("<"), ord("\\")):
        return _measure_distance_to_closing(codes, position, last, ord(">") if code == ord("<") else ord("\\"))
    return 1


@inner_kernel
def _measure_distance_to_closing(codes: Codes, position: int, row_end: int, closing: int) -> int:
    """Return the length from `position` through the last `closing` within `_MAX_LOOKAHEAD`, or 1 if there is none."""
    for end in range(min(position + _MAX_LOOKAHEAD, row_end) - 1, position, -1):
        if codes[end] == closing:
            return end + 1 - position
    return 1
