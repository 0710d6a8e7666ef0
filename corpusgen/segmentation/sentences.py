"""Segmentation of records into rows: lines, or the sentences of those lines."""

from dataclasses import dataclass
from functools import cache
from typing import Literal, Self

import numpy as np

from corpusgen.arrays.kernels import Codes, Mask, Positions
from corpusgen.arrays.offsets import compute_offsets, delete_positions, expand_ranges, find_positions
from corpusgen.arrays.texts import Texts
from corpusgen.arrays.unicode import DIGIT, FOLDED, IS_UPPERCASE, LOWER, LOWERCASE, PROPERTIES, UPPERCASE
from corpusgen.arrays.words import WordIndex, compute_word_keys
from corpusgen.protect.lexicon_lookup import load_case_counts
from corpusgen.protect.merging import is_covered
from corpusgen.romanian.abbreviations import BEFORE_NAMES, BEFORE_NUMBERS, CAPITALIZED_LEADING, CLOSING, LEADING
from corpusgen.romanian.letters import membership
from corpusgen.segmentation.paragraphs import BREAKS, LETTERS, SPACES, skip_characters, trim_whitespace
from corpusgen.text.spans import Spans

type Unit = Literal["sentence", "paragraph", "line"]

_TERMINATORS = membership(".!?…")
_BOUNDARY_MARKS = _TERMINATORS | membership(";")
_CLOSERS = membership("\"”“’'»)]*_") | _TERMINATORS
_SPACED_CLOSERS = membership("»”)")
_INLINE_SPACES = SPACES & ~BREAKS
_OPENERS = membership("\"„“”‘'«([*_-–—―•…,.") | SPACES
_DIGITS: Mask = PROPERTIES & DIGIT != 0
_ROMAN = membership("IVXLC")
_TOKEN = LETTERS | _DIGITS | membership(".-")
_NUMBERING = _DIGITS | membership(".")
_BEFORE_ITEM = _TERMINATORS | membership(":;") | BREAKS
_WORD_NEIGHBORS = SPACES | membership(",-")
_BRACKETS = membership("()")
_MAX_PARENTHETICAL_LENGTH = 60
"""The maximum length of a parenthetical that is never split."""


def segment_texts(texts: Texts, spans: Spans, unit: Unit | None) -> tuple[Texts, Spans, Positions]:
    """Split records into trimmed, non-empty rows. No span is split.

    Args:
        texts: The records.
        spans: Spans in `texts`.
        unit: The unit of a row. None keeps each record as one row.

    Returns:
        The rows, their spans, and the index of each row's record.
    """
    boundaries = np.empty(0, dtype=np.int64) if unit is None else find_positions(texts.codes, BREAKS)
    if unit == "sentence":
        boundaries = np.append(boundaries, _find_sentence_ends(texts))
    edges = np.sort(
        np.append(texts.offsets, boundaries[~(is_covered(spans, boundaries) & is_covered(spans, boundaries - 1))])
    )
    start, end = trim_whitespace(texts.codes, edges[:-1], edges[1:])
    start, end = start[start < end], end[start < end]
    if len(start) == len(texts) and (end - start).sum() == len(texts.codes) and texts.lengths.all():
        return texts, spans, np.arange(len(texts))
    removed = expand_ranges(np.append(0, end), np.append(start, len(texts.codes)))
    rows = Texts(delete_positions(texts.codes, removed), compute_offsets(end - start))
    span_start, span_end = (old - removed.searchsorted(old) for old in (spans.start, spans.end))
    return rows, spans.with_positions(span_start, span_end).select(span_start < span_end), texts.find_rows(start)


@dataclass(frozen=True, eq=False)
class _BoundaryCandidates:
    """The punctuation marks that could end a sentence: each has words on both sides."""

    codes: Codes
    record_start: Positions
    position: Positions
    end: Positions
    """The position after the closing quotation marks and brackets that follow the mark."""
    next_word: Positions
    """The start of the next word, after any dashes and opening punctuation."""
    record_end: Positions

    @classmethod
    def from_texts(cls, texts: Texts) -> Self:
        codes = texts.codes
        position = find_positions(codes, _BOUNDARY_MARKS)
        row = texts.find_rows(position)
        record_start, record_end = texts.offsets[row], texts.offsets[row + 1]
        end = skip_characters(codes, position + 1, record_end, _CLOSERS, 1)
        # French typography puts a space before a closing mark: « Vino ! »
        closer = skip_characters(codes, end, record_end, _INLINE_SPACES, 1)
        is_spaced = (closer < record_end) & _SPACED_CLOSERS[codes.take(closer, mode="clip")]
        is_spaced &= (closer + 1 == record_end) | ~LETTERS[codes.take(closer + 1, mode="clip")]
        end = np.where(is_spaced, skip_characters(codes, closer, record_end, _CLOSERS, 1), end)
        next_word = skip_characters(codes, end, record_end, _OPENERS, 1)
        is_separated = SPACES[codes.take(end, mode="clip")] | _is_space_missing(
            codes, position, record_start, record_end
        )
        is_candidate = (next_word < record_end) & is_separated & ~_TERMINATORS[codes[position - 1]]
        is_candidate &= skip_characters(codes, position, record_start, _OPENERS, -1) > record_start
        return cls(codes, *(values[is_candidate] for values in (record_start, position, end, next_word, record_end)))

    def skip_backward(self, table: Mask, start: Positions | None = None) -> Positions:
        return skip_characters(self.codes, self.position if start is None else start, self.record_start, table, -1)

    def skip_forward(self, table: Mask) -> Positions:
        return skip_characters(self.codes, self.next_word, self.record_end, table, 1)

    def has_property(self, position: Positions, flag: int) -> Mask:
        result: Mask = PROPERTIES[self.codes[position]] & flag != 0
        return result

    def is_one_of(self, position: Positions, characters: str) -> Mask:
        return np.isin(self.codes.take(position, mode="clip"), list(map(ord, characters)))


def _count_word_cases(codes: Codes, start: Positions, end: Positions) -> Positions:
    """Return the lowercase (row 0) and capitalized (row 1) lexicon counts of each word `codes[start:end]`."""
    index, counts = load_case_counts()
    indices = index.find_indices(compute_word_keys(codes, start, end, LOWER))
    return np.where(indices >= 0, counts[:, indices], 0)


def _is_common_word(codes: Codes, start: Positions, end: Positions) -> Mask:
    """Return whether each word is frequent, and capitalized only at the start of a sentence."""
    lowercase_counts, capitalized_counts = _count_word_cases(codes, start, end)
    is_common: Mask = lowercase_counts > 4 * capitalized_counts + 20
    return is_common


def _is_space_missing(codes: Codes, position: Positions, record_start: Positions, record_end: Positions) -> Mask:
    """Return whether each mark joins a lowercase Romanian word to a capitalized one: `seară.Copiii`."""
    result: Mask = _TERMINATORS[codes[position]] & IS_UPPERCASE[codes.take(position + 1, mode="clip")]
    if not len(indices := np.flatnonzero(result)):
        return result
    position, record_start, record_end = position[indices], record_start[indices], record_end[indices]
    left = skip_characters(codes, position, record_start, LETTERS, -1)
    right = skip_characters(codes, position + 1, record_end, LETTERS, 1)
    is_pair = (position - left > 1) & ~IS_UPPERCASE[codes[left]] & ~IS_UPPERCASE[codes[right - 1]]
    is_pair |= (
        (position - left > 1) & (right == position + 2) & np.isin(codes[right - 1], (ord("A"), ord("E"), ord("O")))
    )
    # In a dotted identifier or a path, the words are adjacent to more punctuation.
    is_pair &= (left == record_start) | _WORD_NEIGHBORS[codes[left - 1]]
    is_pair &= (right < record_end) & _WORD_NEIGHBORS[codes.take(right, mode="clip")]
    is_pair &= _count_word_cases(codes, left, position).any(0) & _count_word_cases(codes, position + 1, right).any(0)
    result[indices] = is_pair
    return result


def _find_sentence_ends(texts: Texts) -> Positions:
    candidates = _BoundaryCandidates.from_texts(texts)
    position, end, next_word = candidates.position, candidates.end, candidates.next_word
    next_end = candidates.skip_forward(LETTERS)
    common_follows = _is_common_word(texts.codes, next_word, next_end) & ~candidates.is_one_of(next_end, ".")
    label_end = candidates.skip_forward(LETTERS | _DIGITS)
    item_follows = (label_end - next_word <= 3) & candidates.is_one_of(label_end, ")")

    is_period = candidates.is_one_of(position, ".") & ~candidates.is_one_of(position + 1, ".")
    is_final_period = is_period & (end == position + 1)
    continues, abbreviated = _classify_abbreviations(candidates, common_follows)
    word = candidates.skip_backward(LETTERS)
    # Informal text starts sentences in lower case; that counts only if an unabbreviated word precedes the period.
    follows_full_word = (position - word > 4) | ((position - word > 1) & _is_common_word(texts.codes, word, position))
    follows_full_word |= candidates.has_property(position - 1, DIGIT) | _CLOSERS[texts.codes[position - 1]]
    ends = ~candidates.has_property(next_word, LOWERCASE) | (
        is_final_period & ~abbreviated & (follows_full_word | item_follows)
    )
    ends &= ~(is_final_period & continues)

    # A semicolon ends an item of a list, as in laws.
    next_item = item_follows | (candidates.has_property(next_word, UPPERCASE) & common_follows & (next_word == end + 1))
    ends = np.where(candidates.is_one_of(position, ";"), next_item, ends)
    return end.compress(ends & ~_is_inside_parentheses(texts, position, end))


def _classify_abbreviations(candidates: _BoundaryCandidates, common_follows: Mask) -> tuple[Mask, Mask]:
    """Return, treating each mark as a period, whether its sentence continues and whether it ends an abbreviation."""
    position, next_word = candidates.position, candidates.next_word
    token, word = candidates.skip_backward(_TOKEN), candidates.skip_backward(LETTERS)
    keys = compute_word_keys(candidates.codes, token, position, FOLDED)
    leading, capitalized_leading, before_numbers, closing, before_names = (
        index.find_indices(keys) >= 0 for index in _build_abbreviation_indexes()
    )

    letter, capital = position - word == 1, candidates.has_property(word, UPPERCASE)
    dotted = letter & (word > token) & candidates.is_one_of(word - 1, ".")
    initial = before_names | (capital & letter & ((word == token) | candidates.is_one_of(word - 1, ".-")))
    # In capitals, the same letters may be an initial or an acronym.
    leading &= ~(capital & candidates.has_property(position - 1, UPPERCASE) & common_follows)
    leading |= capitalized_leading & candidates.has_property(token, UPPERCASE)
    number_follows = candidates.has_property(next_word, DIGIT) | (
        candidates.skip_forward(_ROMAN) >= np.maximum(candidates.skip_forward(LETTERS), next_word + 1)
    )

    # `1.`, `2.3.`, `IV.` and `b.` number an item if they come first, or after a heading such as `Art.`
    numbering = (token < position) & (
        (candidates.skip_backward(_NUMBERING) == token)
        | (candidates.skip_backward(_ROMAN) == token)
        | (position - token == 1)
    )
    gap = candidates.skip_backward(_INLINE_SPACES, token)
    comes_first = (gap == candidates.record_start) | _BEFORE_ITEM[candidates.codes[gap - 1]]
    cited = np.isin(gap - 1, position[(leading | before_numbers) & candidates.has_property(token, LOWERCASE)])
    ordinal = numbering & (
        (comes_first & ~cited) | (candidates.is_one_of(gap - 1, ",") & candidates.has_property(next_word, LOWERCASE))
    )

    continues = leading | (before_numbers & number_follows) | (initial & ~common_follows) | ordinal
    continues |= (closing | dotted) & ~candidates.has_property(next_word, UPPERCASE)
    return continues, before_numbers | closing | dotted | initial


def _is_inside_parentheses(texts: Texts, position: Positions, end: Positions) -> Mask:
    """Return whether each mark is inside a short parenthetical, or ends an embedded one such as `(sic!)`."""
    codes = texts.codes
    if len(brackets := find_positions(codes, _BRACKETS)) < 2:
        return np.zeros(len(position), dtype=np.bool_)
    index = np.clip(brackets.searchsorted(position), 1, len(brackets) - 1)
    opening, closing = brackets[index - 1], brackets[index]
    inside = (opening < position) & (position < closing) & (codes[opening] == ord("(")) & (codes[closing] == ord(")"))
    inside &= (closing - opening <= _MAX_PARENTHETICAL_LENGTH) & (texts.find_rows(opening) == texts.find_rows(closing))
    record_start = texts.offsets[texts.find_rows(position)]
    before = skip_characters(codes, opening, record_start, SPACES, -1)
    is_standalone = (before <= record_start) | _TERMINATORS[codes[before - 1]] | _TERMINATORS[codes[end - 1]]
    return inside & ((closing >= end) | ~is_standalone)  # type: ignore[no-any-return]


@cache
def _build_abbreviation_indexes() -> list[WordIndex]:
    return [
        WordIndex.from_words(words, FOLDED)
        for words in (LEADING, CAPITALIZED_LEADING, BEFORE_NUMBERS, CLOSING, BEFORE_NAMES)
    ]
