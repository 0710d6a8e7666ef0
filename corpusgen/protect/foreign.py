"""Detection of foreign phrases in the Latin script: runs of foreign words, phrases with "in", and fixed phrases."""

from collections.abc import Iterator

import numpy as np

from corpusgen.arrays.kernels import Bytes, Codes, Mask, Positions, inner_kernel, kernel
from corpusgen.arrays.texts import Texts
from corpusgen.arrays.unicode import DIGIT, LOWERCASE, PROPERTIES, WORD, Properties
from corpusgen.protect.merging import Ranges, concatenate_ranges, create_ranges
from corpusgen.protect.word_scan import (
    ABSENT,
    AFTER_IN,
    BEFORE_IN,
    ENGLISH,
    LANGUAGES,
    MAX_WORD_DISTANCE,
    MIN_ANCHOR_SCORE,
    PHRASAL_WORD,
    PHRASE_KEY,
    WORD_IN,
    ScannedWords,
    WordScores,
    index_phrases,
)
from corpusgen.text.spans import Spans

_LANGUAGE_COUNT = len(LANGUAGES)
_MAX_WORD_SCORE = 25
"""The cap on one word's contribution, so that a single loanword cannot form a run."""
_MIN_RUN_SCORE = 36
_MIN_IN_SCORE = 28
"""The summed score of both neighbors that makes "in" foreign. In unmarked text, "în" is about 600 times as frequent."""
_ROMANIAN_NEIGHBOR_SCORE = -15

_WORD_SEPARATORS = tuple(map(ord, " \N{NO-BREAK SPACE}'’-"))
_QUOTES = tuple(map(ord, '"«»„“”()*'))
_FOLD_SEPARATORS = str.maketrans("\N{NO-BREAK SPACE}’", " '")


def find_foreign_phrases(texts: Texts, words: ScannedWords, reserved: Spans) -> Ranges:
    """Return the ranges of foreign phrases, unsorted and possibly overlapping. Runs stop at `reserved` spans."""
    ranges = _find_phrases(texts.codes, texts.offsets, *words, reserved.start, reserved.end, PROPERTIES)
    return concatenate_ranges(ranges, create_ranges(_match_fixed_phrases(texts, words)))


def _match_fixed_phrases(texts: Texts, words: ScannedWords) -> Iterator[tuple[int, int]]:
    for word in np.flatnonzero(words.flags & PHRASE_KEY).tolist():
        row_start, row_end = texts.offsets[words.rows[word] : words.rows[word] + 2].tolist()
        for phrase, offset in index_phrases().get(texts.get_substring(words.start[word], words.end[word]).lower(), ()):
            start = int(words.start[word]) - offset
            end = start + len(phrase)
            if start < row_start or end > row_end:
                continue
            text = texts.get_substring(start, end).lower().translate(_FOLD_SEPARATORS)
            neighbors = [position for position in (start - 1, end) if row_start <= position < row_end]
            if (
                phrase in (text, text.replace("-", " "))
                and not (PROPERTIES[texts.codes[neighbors]] & (WORD | DIGIT)).any()
            ):
                yield start, end


@kernel
def _find_phrases(
    codes: Codes,
    offsets: Positions,
    start: Positions,
    end: Positions,
    rows: Positions,
    flags: Bytes,
    scores: WordScores,
    reserved_start: Positions,
    reserved_end: Positions,
    properties: Properties,
) -> Ranges:
    """Return the runs of each language and the phrases around a foreign "in"."""
    # `is_linked[word]` is whether a word directly follows the previous one, and both are outside the reserved spans.
    is_linked, is_lowercase = np.zeros(len(start) + 1, np.bool_), np.empty(len(start), np.bool_)
    span, was_reserved = 0, True
    for word in range(len(start)):
        while span < len(reserved_end) and reserved_end[span] <= start[word]:
            span += 1
        is_reserved = span < len(reserved_start) and reserved_start[span] < end[word]
        if not (is_reserved or was_reserved) and rows[word] == rows[word - 1] and start[word] == end[word - 1] + 1:
            is_linked[word] = codes[end[word - 1]] in _WORD_SEPARATORS
        is_lowercase[word], was_reserved = properties[codes[start[word]]] & LOWERCASE != 0, is_reserved
    # A phrase has at least two words, and those of one language do not overlap.
    ranges, count = np.empty((2, len(start) * (_LANGUAGE_COUNT + 2) // 2), np.int64), 0
    for language in range(_LANGUAGE_COUNT):
        run_end = 0
        for word in range(len(start)):
            if word < run_end or scores[word, language] < MIN_ANCHOR_SCORE:
                continue
            run_start, run_end = word, word + 1
            while is_linked[run_end] and scores[run_end, language] != ABSENT:
                run_end += 1
            anchor = _find_last_anchor(scores, language, is_lowercase, word, run_end - 1)
            if anchor < 0:
                continue
            while is_linked[run_start] and scores[run_start - 1, language] != ABSENT:
                run_start -= 1
            if _is_quoted(codes, offsets[rows[word]], offsets[rows[word] + 1], start[run_start], end[run_end - 1]):
                ranges[0, count], ranges[1, count] = start[run_start], end[run_end - 1]
            else:
                ranges[0, count], ranges[1, count] = start[word], end[anchor]
            count += 1
    for word in range(len(start)):
        if flags[word] & WORD_IN:
            first, last = _find_phrase_around_in(flags, scores, is_linked, is_lowercase, word)
            if first < last:
                ranges[0, count], ranges[1, count] = start[first], end[last]
                count += 1
    return ranges[0, :count].copy(), ranges[1, :count].copy()


@inner_kernel
def _find_last_anchor(scores: WordScores, language: int, is_lowercase: Mask, first: int, last: int) -> int:
    """Return the last anchor among the words `first` to `last`, or -1 if their total score is too low for a run."""
    total = run_score = 0
    anchor, has_lowercase, has_close_anchors = first, False, False
    for word in range(first, last + 1):
        # A repeated word ("ha ha") adds no score, and a capitalized one, which may be a name, adds half.
        is_repeated = word > first
        for column in range(scores.shape[1]):
            is_repeated &= scores[word, column] == scores[anchor, column]
        if not is_repeated:
            total += min(int(scores[word, language]), _MAX_WORD_SCORE) // (1 if is_lowercase[word] else 2)
        if scores[word, language] >= MIN_ANCHOR_SCORE:
            has_close_anchors |= 0 < word - anchor <= MAX_WORD_DISTANCE
            anchor, run_score, has_lowercase = word, total, has_lowercase or is_lowercase[word]
    return anchor if has_lowercase and has_close_anchors and run_score >= _MIN_RUN_SCORE else -1


@inner_kernel
def _is_quoted(codes: Codes, row_start: int, row_end: int, start: int, end: int) -> bool:
    return row_start < start and end < row_end and codes[start - 1] in _QUOTES and codes[end] in _QUOTES


@inner_kernel
def _find_phrase_around_in(
    flags: Bytes, scores: WordScores, is_linked: Mask, is_lowercase: Mask, word: int
) -> tuple[int, int]:
    """Return the first and last word of the phrase around the "in" at index `word`; they are equal if there is none."""
    first = last = word
    evidence = 0
    if is_linked[word]:
        is_foreign = scores[word - 1, ENGLISH] != ABSENT or not is_lowercase[word - 1]
        evidence += int(scores[word - 1, BEFORE_IN]) if is_foreign else _ROMANIAN_NEIGHBOR_SCORE
        first -= int(scores[word - 1, ENGLISH] > 0 or flags[word - 1] & PHRASAL_WORD != 0)
    if is_linked[word + 1]:
        is_foreign = scores[word + 1, ENGLISH] != ABSENT or not is_lowercase[word + 1]
        evidence += int(scores[word + 1, AFTER_IN]) if is_foreign else _ROMANIAN_NEIGHBOR_SCORE
        last += int(scores[word + 1, ENGLISH] > 0 or not is_lowercase[word + 1])
    if evidence >= _MIN_IN_SCORE or (is_linked[word] and flags[word - 1] & PHRASAL_WORD):
        return first, last
    return word, word
