"""Projection: copying only the marks of a model's output onto its input."""

import unicodedata
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import regex
from rapidfuzz.distance import Indel, Levenshtein

from corpusgen.arrays import unicode
from corpusgen.arrays.kernels import Codes
from corpusgen.arrays.texts import Texts
from corpusgen.labels.classes import IS_CANDIDATE, IS_LOOK_ALIKE, MARK, MARKED_LETTER, UNMARKED
from corpusgen.models.restorer import BaseRestorer, Restorer, RestorerOutput, wrap_restorer

type _Match = tuple[int, int, int]
"""The start in the input, the start in the output and the length of a range that both share."""

_WORD = regex.compile(r"[\p{L}\p{M}]+")
# Any two texts share some letters, so a word counts as retained only if this fraction of its letters aligns.
_MIN_ALIGNED_FRACTION = 2 / 3


class ProjectedRestorer(BaseRestorer):
    """Wraps a restorer so that only marks can change. A failed row is returned unchanged.

    Args:
        restorer: The restorer to wrap.
    """

    def __init__(self, restorer: Restorer) -> None:
        self.restorer, self._wrapped = restorer, wrap_restorer(restorer)
        self.name, self.traits = self._wrapped.name, self._wrapped.traits
        self.failure_counts = Counter[str]()
        """The number of failed rows so far, by failure reason."""

    def predict(self, texts: Texts) -> RestorerOutput:
        output = self._wrapped.predict(texts)
        self.failure_counts.update(output.failures.values())
        return replace(output, texts=project_marks(texts, output.texts))

    def close(self) -> None:
        self._wrapped.close()


def project_marks(texts: Texts, outputs: Texts) -> Texts:
    """Copy the marks of `outputs` onto `texts`.

    Args:
        texts: The input rows.
        outputs: A model's output for each row, of any length and in any normal form.

    Returns:
        `texts`, in which each a, i, s or t that aligns with a letter of the output has that letter's mark.
    """
    outputs = outputs.normalize_nfc()
    if is_aligned(texts, outputs):
        return _copy_marks(texts, outputs.codes)
    aligned_codes = texts.codes.copy()
    for row, (text, output) in enumerate(iter_unmarked_pairs(texts, outputs)):
        for text_start, output_start, length in _align_words(text, output):
            destination, source = texts.offsets[row] + text_start, outputs.offsets[row] + output_start
            aligned_codes[destination : destination + length] = outputs.codes[source : source + length]
    return _copy_marks(texts, aligned_codes)


def is_aligned(texts: Texts, outputs: Texts) -> bool:
    """Return whether `texts` and `outputs` differ only in case and marks."""
    return np.array_equal(texts.offsets, outputs.offsets) and np.array_equal(
        UNMARKED[texts.codes], UNMARKED[outputs.codes]
    )


def iter_unmarked_pairs(texts: Texts, outputs: Texts) -> Iterator[tuple[str, str]]:
    """Return an iterator over (input, output) rows in lower case and without marks. Lengths are preserved."""
    left, right = (Texts(UNMARKED[side.codes], side.offsets).to_list() for side in (texts, outputs))
    return zip(left, right, strict=True)


def fold_to_ascii(text: str) -> str:
    """Return `text` in lower case, without marks, accents or other non-ASCII characters."""
    return unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode().lower()


def _copy_marks(texts: Texts, aligned_codes: Codes) -> Texts:
    changed = np.flatnonzero(texts.codes != aligned_codes)
    # An output look-alike (São) does not stand for ă, and a letter with a combining mark is part of a larger cluster.
    is_editable = IS_CANDIDATE[texts.codes[changed]] & ~IS_LOOK_ALIKE[aligned_codes[changed]]
    changed = changed[is_editable & (unicode.PROPERTIES[texts.beside(changed, 1)] & unicode.MARK == 0)]
    codes = texts.codes.copy()
    codes[changed] = MARKED_LETTER[codes[changed], MARK[aligned_codes[changed]]]
    return Texts(codes, texts.offsets)


def _align_words(text: str, output: str) -> Iterator[_Match]:
    """Yield the equal ranges of two strings: whole words, and single letters in the gaps between those words."""
    if text == output:
        yield 0, 0, len(text)
        return
    text_words, output_words = (list(_WORD.finditer(side)) for side in (text, output))
    edits = Indel.editops([word[0] for word in text_words], [word[0] for word in output_words])
    text_start = output_start = 0
    for text_index, output_index, word_count in edits.as_matching_blocks():
        for step in range(word_count):
            left, right = text_words[text_index + step], output_words[output_index + step]
            text_gap, output_gap = text[text_start : left.start()], output[output_start : right.start()]
            yield from _align_letters(text_gap, output_gap, text_start, output_start)
            yield left.start(), right.start(), len(left[0])
            text_start, output_start = left.end(), right.end()
    yield from _align_letters(text[text_start:], output[output_start:], text_start, output_start)


def _align_letters(text: str, output: str, text_offset: int, output_offset: int) -> Iterator[_Match]:
    if not (words := list(_WORD.finditer(text))):
        return
    blocks = Levenshtein.editops(text, output).as_matching_blocks()
    mapping = {left + step: right + step for left, right, length in blocks for step in range(length)}
    for word in words:
        if not (aligned := [position for position in range(*word.span()) if position in mapping]):
            continue
        output_length = mapping[aligned[-1]] - mapping[aligned[0]] + 1
        if len(aligned) >= _MIN_ALIGNED_FRACTION * max(len(word[0]), output_length):
            yield from ((text_offset + position, output_offset + mapping[position], 1) for position in aligned)
