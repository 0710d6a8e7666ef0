"""Inference of the correct marks of a real noisy text, word by word, from its clean pair and the dictionary.

The clean text determines the marks of the words that both texts share. The marks of an added or reworded word are known
only if the writer types marks reliably or if the dictionary has one compatible form that dominates.
"""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import Indel, Levenshtein

from corpusgen.arrays.kernels import Mask
from corpusgen.arrays.texts import Texts
from corpusgen.arrays.unicode import FOLDED
from corpusgen.arrays.words import compute_word_keys
from corpusgen.romanian.letters import MARKED_LETTERS
from corpusgen.romanian.spelling import respell_word
from corpusgen.romanian.substitutes import INVERTED_BREVE, STYLES
from corpusgen.text.dictionary import load_dictionary

# A form with at least this fraction of its family's occurrences is assumed to be correct, regardless of context.
_DOMINANT_FRACTION = 0.97
# A listed form with less than this fraction, such as si or in, is assumed to be a more frequent form, stripped.
_RARE_FRACTION = 0.02
# A form with fewer occurrences than this does not explain a word that lacks some of its marks.
_MIN_ATTESTED_COUNT = 10
# The minimum normalized Levenshtein similarity of a misspelling to the word that it replaces.
_MIN_TYPO_SIMILARITY = 0.5

_LETTER_BY_SUBSTITUTE = {
    substitute: letter
    for kind in ("cedilla", "look_alike", "cp1250_mojibake", "utf8_mojibake")
    for style in (*STYLES[kind], INVERTED_BREVE)
    for letter, substitute in style.items()
}
_SUBSTITUTE_PATTERN = re.compile("|".join(sorted(_LETTER_BY_SUBSTITUTE, key=len, reverse=True)))
# Mojibake, a question mark and a detached comma inside a word do not end it.
_WORD_PATTERN = re.compile(rf"(?:{_SUBSTITUTE_PATTERN.pattern}|[^\W\d_]|(?:\?|(?<=[stST]),)(?=[^\W\d_]))+")
_STRIP_MARKS = str.maketrans("ăâîșț", "aaist")


class _Word(NamedTuple):
    start: int
    end: int
    form: str
    """The word in lower case, with standard marked letters for their substitutes."""
    key: str
    """The form without marks."""


class WordTarget(NamedTuple):
    """The correct lowercase form of the word at `start`, or None if the target cannot be known."""

    start: int
    form: str | None


def has_known_target(clean: Texts, noisy: Texts) -> Mask:
    """Return whether the correct marks of each noisy text can be inferred from its clean pair.

    Args:
        clean: The canonical clean texts.
        noisy: The corresponding real noisy texts.

    Returns:
        One boolean per pair.
    """
    pairs = zip(clean.to_list(), noisy.to_list(), strict=True)
    return np.array([is_target_known(*pair) for pair in pairs], dtype=np.bool_)


def is_target_known(clean: str, noisy: str) -> bool:
    """Return whether every word of `noisy` has a known target."""
    return all(target.form is not None for target in infer_word_targets(clean, unicodedata.normalize("NFC", noisy)))


@lru_cache(maxsize=4096)
def infer_word_targets(clean: str, noisy: str) -> tuple[WordTarget, ...]:
    """Return the target of each word of `noisy`, except misspellings, whose targets follow from letter alignment."""
    clean_words, noisy_words = _split_words(clean), _split_words(noisy)
    forms: dict[int, str | None] = {}
    gaps = []
    for is_shared, clean_range, noisy_range in _align_words(clean_words, noisy_words):
        gap_clean, gap_noisy = clean_words[clean_range], noisy_words[noisy_range]
        if is_shared or "".join(word.key for word in gap_clean) == "".join(word.key for word in gap_noisy):
            # The same letters, possibly divided differently, as in "întrun" for "într-un".
            letters = iter("".join(word.form for word in gap_clean))
            forms |= {word.start: "".join(next(letters) for _ in word.form) for word in gap_noisy}
        else:
            gaps.append((gap_clean, noisy_range))
    shared = [(word.form, forms[word.start]) for word in noisy_words if word.start in forms]
    has_marks = any(word.form != word.key for word in noisy_words)
    is_writer_reliable = has_marks and all(actual == expected for actual, expected in shared)

    moved_forms = {
        _strip_marks(form): form
        for gap_clean, _ in gaps
        for word in gap_clean
        for form in (respell_word(word.form, 1953), respell_word(word.form, 1965), word.form)
    }
    for gap_clean, noisy_range in gaps:
        is_reworded = not noisy_words[noisy_range] or not gap_clean
        for word in noisy_words[noisy_range]:
            if word.key in moved_forms:
                forms[word.start] = moved_forms[word.key]
            elif not _is_misspelling(word, gap_clean):
                forms[word.start], is_reworded = _infer_new_word(word, gap_clean, is_writer_reliable), True
        # The correct form can depend on the neighbors: "o casă" for "casa" keeps its mark, and "o casa" lacks one.
        for index in (noisy_range.start - 1, noisy_range.stop) if is_reworded else ():
            if 0 <= index < len(noisy_words) and not is_writer_reliable:
                word = noisy_words[index]
                if _is_ambiguous(word, forms.get(word.start), has_marks):
                    forms[word.start] = None
    return tuple(
        WordTarget(word.start, forms[word.start])
        for word in noisy_words
        if word.start in forms and len(word.form) == word.end - word.start
    )


def _split_words(text: str) -> list[_Word]:
    words = []
    for match in _WORD_PATTERN.finditer(text):
        form = _SUBSTITUTE_PATTERN.sub(lambda substitute: _LETTER_BY_SUBSTITUTE[substitute[0]], match[0]).lower()
        words.append(_Word(match.start(), match.end(), form, _strip_marks(form)))
    return words


def _strip_marks(form: str) -> str:
    return form.translate(_STRIP_MARKS)


def _align_words(clean_words: list[_Word], noisy_words: list[_Word]) -> Iterator[tuple[bool, slice, slice]]:
    """Yield the runs of a longest common subsequence of keys (True) and the gaps between them (False)."""
    clean_end = noisy_end = 0
    keys = ([word.key for word in words] for words in (clean_words, noisy_words))
    for clean_start, noisy_start, length in Indel.editops(*keys).as_matching_blocks():
        if (clean_start, noisy_start) != (clean_end, noisy_end):
            yield False, slice(clean_end, clean_start), slice(noisy_end, noisy_start)
        clean_end, noisy_end = clean_start + length, noisy_start + length
        yield True, slice(clean_start, clean_end), slice(noisy_start, noisy_end)


def _is_misspelling(word: _Word, gap_clean: list[_Word]) -> bool:
    """Return whether `word` is no dictionary word, even with more marks, and resembles the text that it replaces."""
    if _find_compatible_forms(word):
        return False
    keys = [other.key for other in gap_clean]
    joined_key = "".join(keys)
    keys += map(str.__add__, keys[:-1], keys[1:], strict=True)
    return word.key in joined_key or any(
        Levenshtein.normalized_similarity(word.key, key) >= _MIN_TYPO_SIMILARITY or sorted(word.key) == sorted(key)
        for key in keys
    )


def _infer_new_word(word: _Word, gap_clean: list[_Word], is_writer_reliable: bool) -> str | None:
    """Return the correct form of a word that the clean text lacks, or None if it cannot be known."""
    counts = _find_compatible_forms(word)
    if not counts:
        cannot_take_marks = set(word.key).isdisjoint("aist")
        return word.form if is_writer_reliable or cannot_take_marks else None
    if is_writer_reliable and word.form in counts:
        return word.form
    most_frequent = max(counts, key=counts.__getitem__)
    if counts[most_frequent] >= _DOMINANT_FRACTION * sum(counts.values()):
        return most_frequent
    # A word that lost its last letters, such as "tari" for "țării", has the marks of the clean word.
    prefixes = {other.form[: len(word.form)] for other in gap_clean if not word.key.endswith("a")}
    return next((form for form in counts if form in prefixes), None)


def _is_ambiguous(word: _Word, clean_form: str | None, has_marks: bool) -> bool:
    """Return whether a form other than `clean_form` may be correct for a word next to a rewording."""
    if not clean_form or (has_marks and word.form == clean_form):
        return False
    family = _find_family(word.key)
    has_both_endings = word.key.endswith("a") and {clean_form[:-1] + "a", clean_form[:-1] + "ă"} <= family.keys()
    is_other_marked_form = word.form not in (word.key, clean_form) and word.form in family
    return is_other_marked_form or (has_both_endings and not (has_marks and word.form[-1] == clean_form[-1]))


def _find_compatible_forms(word: _Word) -> dict[str, int]:
    """Return the word itself if it is listed, and the attested forms that add marks to it, with their counts."""
    return {
        form: count
        for form, count in _find_family(word.key).items()
        if (form == word.form or count >= _MIN_ATTESTED_COUNT)
        and all(left == right or left not in MARKED_LETTERS for left, right in zip(word.form, form, strict=True))
    }


@lru_cache(maxsize=1 << 16)
def _find_family(key: str) -> dict[str, int]:
    """Return the listed forms that are `key` with marks, except for rare ones, with their smoothed counts."""
    dictionary, texts, counts = load_dictionary(), Texts.from_strings([key]), {}
    word_keys = compute_word_keys(texts.codes, texts.offsets[:-1], texts.offsets[1:], FOLDED)
    [index] = dictionary.families.find_indices(word_keys).tolist()
    while 0 <= index < len(dictionary.words) and _strip_marks(dictionary.words[index]) == key:
        if dictionary.is_listed[index]:
            counts[dictionary.words[index]] = int(dictionary.lowercase_counts[index]) + 1
        index += 1
    total = sum(counts.values())
    return {form: count for form, count in counts.items() if count >= _RARE_FRACTION * total}
