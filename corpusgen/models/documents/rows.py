"""Conversion of a document's paragraphs into the rows that a restorer reads, with a map back to the document."""

import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import regex

from corpusgen.arrays.texts import Texts
from corpusgen.markup.segments import Paragraph, Segment, SegmentKind
from corpusgen.protect.lexicon_lookup import is_romanian_word

MAX_ROW_LENGTH = 20_000
"""The maximum row length. A longer paragraph is split, at a sentence or word boundary where possible."""
NOT_EDITABLE = -1

_ROW = regex.compile(
    r"(?s).{1,N}\Z|.{1,N}[.!?]\s|.{1,N}\s|.{1,N}(?!\p{M})|.{N}".replace("N", str(MAX_ROW_LENGTH)),
)
_LINE_BREAK = regex.compile(r"[ \t]*+(?:\r\n?|\n)[ \t]*+")
# Whitespace, invisible characters and letters with combining marks, which a restorer reads in a simpler form.
_IRREGULAR = r"(?P<space>\s{2,}+|[^\S ])|[\xad\u200b\u2060\ufeff]|(?P<cluster>\p{L}\p{M}++)"
_IRREGULAR_PATTERNS = {
    False: regex.compile(_IRREGULAR),
    True: regex.compile(rf"(?<=[\p{{L}}\p{{M}}])(?P<hyphen>[-‐¬\xad]){_LINE_BREAK.pattern}(?=\p{{L}})|{_IRREGULAR}"),
}
_WORD_BEFORE, _WORD_AFTER = regex.compile(r"(?r)[\p{L}\p{M}]{1,40}"), regex.compile(r"[\p{L}\p{M}]{1,40}")


class DocumentRow(NamedTuple):
    """Normalized text, and the document offset of each of its characters."""

    text: str
    """In NFC, with single spaces and with a line feed for each line break."""
    offsets: list[int]
    """`NOT_EDITABLE` for a character that does not map to one editable letter of the document."""


def extract_rows(document: str, paragraphs: list[Paragraph], *, wrapped: bool) -> list[DocumentRow]:
    """Return the rows of `paragraphs`. If `wrapped`, words hyphenated at a line end are joined."""
    return [row for paragraph in paragraphs for row in _split_row(_normalize_paragraph(document, paragraph, wrapped))]


def join_wrapped_lines(document: str, lines: list[Paragraph]) -> list[Paragraph]:
    """Join the plain text lines between which `document` has exactly one line break."""
    paragraphs: list[Paragraph] = []
    for line in lines:
        if paragraphs and (gap := _LINE_BREAK.fullmatch(document, paragraphs[-1][-1].end, line[0].start)):
            paragraphs[-1] += [Segment(*gap.span(), "\n", SegmentKind.SUBSTITUTE), *line]
        else:
            paragraphs.append([*line])
    return paragraphs


def find_row_boundary(text: str) -> int:
    """Return the end of the first row of `text`."""
    match = _ROW.match(text)
    return match.end() if match else 0


def _normalize_paragraph(document: str, paragraph: Paragraph, wrapped: bool) -> DocumentRow:
    parts, raw_offsets = [], list[int]()
    for start, end, text, kind in paragraph:
        is_line_break = kind is SegmentKind.SUBSTITUTE and text == " " and _LINE_BREAK.search(document, start, end)
        parts.append("\n" if is_line_break else text)
        raw_offsets += range(start, end) if kind is SegmentKind.PROSE else [NOT_EDITABLE] * len(text)
    raw, parts, offsets, position = "".join(parts), [], [], 0
    for match in _IRREGULAR_PATTERNS[wrapped].finditer(raw):
        replacement, offset = "", NOT_EDITABLE
        if match["space"]:
            replacement = "\n" if "\n" in match[0] or "\r" in match[0] else " "
        elif match["cluster"]:
            replacement, offset = unicodedata.normalize("NFC", match[0]), raw_offsets[match.start()]
            is_contiguous = raw_offsets[match.end() - 1] - offset == len(match[0]) - 1
            offset = offset if len(replacement) == 1 and is_contiguous else NOT_EDITABLE
        elif wrapped and match["hyphen"] in ("-", "‐") and _is_lexical_hyphen(raw, *match.span()):
            replacement = "-"
        parts += raw[position : match.start()], replacement
        offsets += raw_offsets[position : match.start()] + [offset] * len(replacement)
        position = match.end()
    return DocumentRow("".join(parts) + raw[position:], offsets + raw_offsets[position:])


def _is_lexical_hyphen(text: str, start: int, end: int) -> bool:
    """Return whether the hyphen at a line end belongs to the spelling (s-a, Cluj-Napoca, social-democrat)."""
    before, after = _WORD_BEFORE.match(text, 0, start), _WORD_AFTER.match(text, end)
    left, right = (unicodedata.normalize("NFC", match[0]) if match else "" for match in (before, after))
    if min(len(left), len(right)) < 2 or left.endswith("ntr") or (left[-1].islower() and right[0].isupper()):
        return True
    words = Texts.from_strings([left + right, left, right])
    is_word = is_romanian_word(words, words.offsets[:-1], words.offsets[1:])
    return bool(not is_word[0] and np.all(is_word[1:]))


def _split_row(row: DocumentRow) -> Iterator[DocumentRow]:
    for match in _ROW.finditer(row.text):
        if text := match[0].strip():
            start = match.end() - len(match[0].lstrip())
            yield DocumentRow(text, row.offsets[start : start + len(text)])
