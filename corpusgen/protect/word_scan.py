"""One pass over all words that selects the rows which the foreign phrase and command detectors must inspect.

Most Romanian rows contain neither a keyword nor two foreign words close together. Two Bloom filters reject such rows,
so that only the words of the remaining rows are looked up.
"""

from collections import defaultdict
from collections.abc import Sequence
from inspect import unwrap
from pathlib import Path
from typing import NamedTuple

import numpy as np
import regex
from numpy.typing import NDArray

from corpusgen.arrays.kernels import Bytes, Codes, Keys, Positions, inner_kernel, kernel
from corpusgen.arrays.texts import Texts
from corpusgen.arrays.unicode import LOWER
from corpusgen.arrays.words import WordIndex, build_letter_table, update_hash
from corpusgen.protect import keywords
from corpusgen.system.disk_cache import cache_on_disk

FOREIGN_WORDS_PATH = Path(__file__).with_name("foreign_words.npz")
LANGUAGES = ("en", "fr", "de", "hu", "it", "es")
ENGLISH = LANGUAGES.index("en")
BEFORE_IN, AFTER_IN = len(LANGUAGES), len(LANGUAGES) + 1
"""The score columns that hold the log odds of a word's left and right context for the English "in" over "în"."""
ABSENT = -99
"""The score of a word that does not belong to a language."""
MIN_ANCHOR_SCORE = 10
"""The minimum score of an anchor, a word that can start or end a foreign run. Scores are 10 log10 of a ratio."""
MAX_WORD_DISTANCE = 5
"""The maximum difference between the indexes of two words that count as close."""

# Keyword flags.
COMMAND, COMMAND_CUE, PHRASE_KEY, IDENTIFIER_CUE, PHRASAL_WORD, WORD_IN = (1 << bit for bit in range(6))
_SELECTS_ROW = COMMAND | COMMAND_CUE | PHRASE_KEY
"""One word with any of these flags selects its row. The other keywords count as anchors."""

type WordScores = NDArray[np.int8]

_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_ANCHOR_FILTER_BITS, _KEYWORD_FILTER_BITS = 15, 10
_LETTERS = build_letter_table(LOWER)
_WORD = regex.compile(r"\p{L}+")


class ScannedWords(NamedTuple):
    """The words of the selected rows, in order."""

    start: Positions
    end: Positions
    rows: Positions
    flags: Bytes
    """The keyword flags of each word."""
    scores: WordScores
    """One column for each of `LANGUAGES`, then `BEFORE_IN` and `AFTER_IN`."""


class _Tables(NamedTuple):
    """The last entry of `word_scores` and of `keyword_flags` is for the words that their index lacks."""

    word_index: WordIndex
    word_scores: WordScores
    keyword_index: WordIndex
    keyword_flags: Bytes


def scan_words(texts: Texts) -> ScannedWords | None:
    """Return the words of every row that may have a keyword or two close anchors, or None if there is no such row."""
    if not len(rows := _select_rows(texts.codes, texts.offsets, _LETTERS, *_load_bloom_filters())):
        return None
    start, end, word_rows, keys = _hash_row_words(texts.codes, texts.offsets, rows, _LETTERS)
    word_index, scores, keyword_index, flags = _load_tables()
    word_scores = scores.take(word_index.find_indices(keys), axis=0)
    return ScannedWords(start, end, word_rows, flags[keyword_index.find_indices(keys)], word_scores)


def hash_word_list(words: Sequence[str]) -> Keys:
    """Return the case-insensitive key that `scan_words` computes for each of `words`."""
    characters = np.array([word.lower() for word in words])
    keys = np.zeros(len(words), dtype=np.uint64)
    for column in characters.view(np.uint32).reshape(len(words), -1).T:
        keys = np.where(column != 0, unwrap(update_hash)(keys, column), keys)
    return np.asarray(unwrap(_finalize_hash)(keys))


@cache_on_disk
def index_phrases() -> dict[str, list[tuple[str, int]]]:
    """Return the foreign phrases keyed by their longest word, each with the offset of that word in it."""
    phrases = defaultdict(list)
    for phrase in keywords.FOREIGN_PHRASES:
        word = max(
            _WORD.finditer(phrase), key=lambda match: len(match[0]) * (match[0] not in keywords.FREQUENT_PHRASE_WORDS)
        )
        phrases[word[0]].append((phrase, word.start()))
    return dict(phrases)


@cache_on_disk
def _load_tables() -> _Tables:
    with np.load(FOREIGN_WORDS_PATH) as archive:
        word_keys, word_scores = archive["keys"], archive["scores"]
    flags_by_word = defaultdict[str, int](int)
    for flag, words in (
        (COMMAND, keywords.COMMANDS | keywords.AMBIGUOUS_COMMANDS | keywords.STATEMENT_KEYWORDS),
        (COMMAND_CUE, keywords.COMMAND_CUES),
        (PHRASE_KEY, index_phrases()),
        (IDENTIFIER_CUE, keywords.IDENTIFIER_CUES),
        (PHRASAL_WORD, keywords.PHRASAL_WORDS),
        (WORD_IN, ["in"]),
    ):
        for word in words:
            flags_by_word[_WORD.findall(word)[0].lower()] |= flag
    keys, flags = hash_word_list([*flags_by_word]), np.array([*flags_by_word.values(), 0], dtype=np.uint8)
    unknown_scores = np.array([[ABSENT] * len(LANGUAGES) + [0, 0]], dtype=np.int8)
    return _Tables(WordIndex(word_keys), np.concatenate((word_scores, unknown_scores)), WordIndex(keys), flags)


@cache_on_disk
def _load_bloom_filters() -> tuple[Keys, Keys]:
    """Return the Bloom filter of the anchors, and that of the keywords that select a row by themselves."""
    tables = _load_tables()
    word_keys, word_scores = tables.word_index.keys, tables.word_scores
    keyword_keys, flags = tables.keyword_index.keys, tables.keyword_flags[:-1]
    anchors = word_keys[word_scores[:-1].max(axis=1) >= MIN_ANCHOR_SCORE], keyword_keys[flags & _SELECTS_ROW != flags]
    return (
        _build_bloom_filter(np.concatenate(anchors), _ANCHOR_FILTER_BITS),
        _build_bloom_filter(keyword_keys[flags & _SELECTS_ROW != 0], _KEYWORD_FILTER_BITS),
    )


def _build_bloom_filter(keys: Keys, index_bits: int) -> Keys:
    """Return a blocked Bloom filter: the top `index_bits` of a key select a 64-bit block, in which it sets 3 bits."""
    blocks = np.zeros(1 << index_bits, dtype=np.uint64)
    for shift in (28, 34, 40):
        np.bitwise_or.at(blocks, keys >> 64 - index_bits, np.uint64(1) << (keys >> shift & 63))
    return blocks


@kernel
def _select_rows(
    codes: Codes, offsets: Positions, letters: Codes, anchor_filter: Keys, keyword_filter: Keys
) -> Positions:
    """Return the rows that may have a keyword or two close anchors."""
    max_length = 0
    for row in range(len(offsets) - 1):
        max_length = max(max_length, offsets[row + 1] - offsets[row])
    hashes, rows = np.empty(max_length // 2 + 2, dtype=np.uint64), np.empty(len(offsets), dtype=np.int64)
    one, six_bits = np.uint64(1), np.uint64(63)
    row_count = 0
    for row in range(len(offsets) - 1):
        count, value, is_inside = np.uint64(0), np.uint64(0), False
        # These loops have no branch, because word boundaries are unpredictable.
        for position in range(np.uint64(offsets[row]), np.uint64(offsets[row + 1])):
            letter = np.uint64(letters[codes[position]])
            hashes[count] = value
            count += np.uint64(is_inside & (letter == 0))
            is_inside = letter != 0
            value = update_hash(value, letter) & -np.uint64(is_inside)
        hashes[count] = value
        count += np.uint64(is_inside)
        recent_anchors = is_selected = 0
        for word in range(count):
            key = _finalize_hash(hashes[word])
            mask = one << (key >> np.uint64(28) & six_bits) | one << (key >> np.uint64(34) & six_bits)
            mask |= one << (key >> np.uint64(40) & six_bits)
            is_anchor = int(anchor_filter[key >> np.uint64(64 - _ANCHOR_FILTER_BITS)] & mask == mask)
            is_keyword = int(keyword_filter[key >> np.uint64(64 - _KEYWORD_FILTER_BITS)] & mask == mask)
            is_selected |= recent_anchors & -is_anchor | is_keyword
            recent_anchors = (recent_anchors << 1 | is_anchor) & (1 << MAX_WORD_DISTANCE) - 1
        rows[row_count] = row
        row_count += int(is_selected != 0)
    return rows[:row_count]


@kernel
def _hash_row_words(
    codes: Codes, offsets: Positions, selected_rows: Positions, letters: Codes
) -> tuple[Positions, Positions, Positions, Keys]:
    """Return the start, end, row and key of each word of `selected_rows`."""
    capacity = 0
    for row in selected_rows:
        capacity += (offsets[row + 1] - offsets[row] + 1) // 2
    start, end, rows = np.empty(capacity, np.int64), np.empty(capacity, np.int64), np.empty(capacity, np.int64)
    keys, count = np.empty(capacity, np.uint64), 0
    for row in selected_rows:
        position, row_end = offsets[row], offsets[row + 1]
        while position < row_end:
            if letters[codes[position]]:
                start[count], rows[count], value = position, row, np.uint64(0)
                while position < row_end and letters[codes[position]]:
                    value = update_hash(value, np.uint64(letters[codes[position]]))
                    position += 1
                end[count], keys[count] = position, _finalize_hash(value)
                count += 1
            position += 1
    return start[:count], end[:count], rows[:count], keys[:count]


@inner_kernel
def _finalize_hash(value: np.uint64) -> np.uint64:
    return (value ^ value >> np.uint64(32)) * _MULTIPLIER
