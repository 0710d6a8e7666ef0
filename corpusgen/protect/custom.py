"""Matching of user-defined terms and patterns."""

import unicodedata
from collections.abc import Iterator
from functools import lru_cache

import numpy as np
import regex

from corpusgen.arrays.texts import Texts
from corpusgen.arrays.unicode import DIGIT, PROPERTIES, WORD
from corpusgen.arrays.words import WordIndex, compute_word_keys, find_word_spans
from corpusgen.errors import UserError
from corpusgen.protect.merging import Ranges, create_ranges
from corpusgen.romanian.letters import COMMA_BELOW

PATTERN_TIMEOUT_SECONDS = 2.0
"""The timeout of a pattern on one row. It grows by the same amount for each million characters."""

# A word, a run of whitespace, or any other character. A term matches whole tokens, and so whole words.
_TOKEN = regex.compile(r"([\p{L}\p{M}\p{Nd}]+)|(\s+)|.", regex.DOTALL)
_SPACE_GROUP = 2
_NORMALIZE_SPELLING = str.maketrans("şţŞŢ’", "șțȘȚ'")

type _Trie = dict[str, _Trie]
_TERMINAL = ""


def find_term_matches(texts: Texts, terms: tuple[str, ...]) -> Ranges:
    """Return the ranges where `terms` occur as whole words, in time independent of the number of terms."""
    trie, prefilter = _index_terms(terms)
    rows = np.arange(len(texts))
    if prefilter is not None:
        start, end = find_word_spans(texts, WORD | DIGIT)
        rows = np.unique(
            texts.find_rows(start[prefilter.find_indices(compute_word_keys(texts.codes, start, end, COMMA_BELOW)) >= 0])
        )
    return create_ranges(
        (texts.offsets[row] + first, texts.offsets[row] + last)
        for row in rows.tolist()
        for first, last in _match_terms(trie, texts[row])
    )


@lru_cache(maxsize=8)
def _index_terms(terms: tuple[str, ...]) -> tuple[_Trie, WordIndex | None]:
    """Return a token trie of `terms`, and a prefilter of each term's longest word (None if a term has no word)."""
    trie: _Trie = {}
    longest_words = []
    for term in terms:
        node, (tokens, _) = trie, _tokenize_text(unicodedata.normalize("NFC", term.strip()))
        for token in tokens:
            node = node.setdefault(token, {})
        node[_TERMINAL] = {}
        longest_words.append(
            max((token for token in tokens if PROPERTIES[ord(token[0])] & (WORD | DIGIT)), key=len, default="")
        )
    return trie, WordIndex.from_words(longest_words, COMMA_BELOW) if all(longest_words) else None


def _match_terms(trie: _Trie, row: str) -> Iterator[tuple[int, int]]:
    tokens, boundaries = _tokenize_text(row)
    for first, token in enumerate(tokens):
        node, last = trie.get(token), first + 1
        while node is not None:
            if _TERMINAL in node:
                yield boundaries[first], boundaries[last]
            node, last = node.get(tokens[last]) if last < len(tokens) else None, last + 1


def _tokenize_text(text: str) -> tuple[list[str], list[int]]:
    tokens, boundaries = [], [0]
    for match in _TOKEN.finditer(text.translate(_NORMALIZE_SPELLING)):
        tokens.append(" " if match.lastindex == _SPACE_GROUP else match[0])
        boundaries.append(match.end())
    return tokens, boundaries


@lru_cache(maxsize=256)
def compile_pattern(pattern: str) -> regex.Pattern[str]:
    return regex.compile(unicodedata.normalize("NFC", pattern))


def find_pattern_matches(texts: Texts, pattern: str) -> Ranges:
    """Return the non-empty matches of `pattern` in each row. Raises `UserError` on a timeout."""
    ranges = []
    for row_start, row in zip(texts.offsets.tolist(), texts.to_list(), strict=False):
        try:
            matches = compile_pattern(pattern).finditer(row, timeout=PATTERN_TIMEOUT_SECONDS * (1 + len(row) / 1e6))
            ranges += [(row_start + match.start(), row_start + match.end()) for match in matches if match[0]]
        except TimeoutError, MemoryError:
            raise UserError(
                f"the pattern {pattern!r} in protect.patterns timed out on the text that starts {row[:40]!r}; "
                "remove its nested quantifiers, or make them possessive (`++`, `*+`)"
            ) from None
    return create_ranges(ranges)
