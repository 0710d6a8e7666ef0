"""The segments and paragraphs that every markup parser returns."""

import html
import re
from bisect import bisect_left
from collections.abc import Callable
from enum import Enum, auto
from typing import NamedTuple

_ENTITY = re.compile(r"&(?:[A-Za-z][A-Za-z0-9]{1,31}|#\d{1,7}|#[xX][0-9A-Fa-f]{1,6});|&(?:amp|nbsp|quot|lt|gt)\b")


class SegmentKind(Enum):
    """The content type of a segment."""

    PROSE = auto()
    """Natural language, equal to its range of the document. No other kind may be edited."""
    LITERAL = auto()
    """Inline code, mathematics or a template variable, with its delimiters."""
    SUBSTITUTE = auto()
    """The rendering of an entity, an escape or a soft line break."""


class Segment(NamedTuple):
    """A range of a document, in code points, and the text that it renders as."""

    start: int
    end: int
    text: str
    kind: SegmentKind


type Paragraph = list[Segment]
"""Segments in ascending order. The gaps between them are markup, or footnotes, which are separate paragraphs."""


def render_paragraph(paragraph: Paragraph) -> str:
    """Return the text of `paragraph` on one line."""
    return " ".join(filter(None, re.split(r"[ \t\r\n\f]+", "".join(segment.text for segment in paragraph))))


def create_offset_converter(data: bytes) -> Callable[[int], int]:
    """Return a function that converts a byte offset in the UTF-8 `data` to a code point offset."""
    continuation_offsets = [match.start() for match in re.finditer(rb"[\x80-\xbf]", data)]
    return lambda offset: offset - bisect_left(continuation_offsets, offset)


class ParagraphBuilder:
    """Collects the paragraphs of `document`. A paragraph without prose is discarded."""

    def __init__(self, document: str) -> None:
        self.document = document
        self._paragraphs: list[Paragraph] = []
        self._current: Paragraph = []
        self._suspended: list[Paragraph] = []

    @property
    def has_prose(self) -> bool:
        """Whether the current paragraph has prose other than whitespace."""
        return any(it.kind is SegmentKind.PROSE and not it.text.isspace() for it in self._current)

    def add_prose(self, start: int, end: int) -> None:
        """Append an editable range."""
        if start < end:
            self._current.append(Segment(start, end, self.document[start:end], SegmentKind.PROSE))

    def add_prose_with_entities(self, start: int, end: int) -> None:
        """Append a range in which HTML entities are substitutes and the rest is editable."""
        for match in _ENTITY.finditer(self.document, start, end):
            self.add_prose(start, match.start())
            self.add_substitute(match.start(), match.end(), html.unescape(match[0]))
            start = match.end()
        self.add_prose(start, end)

    def add_literal(self, start: int, end: int, text: str | None = None) -> None:
        """Append a range that is not editable. It renders as itself if `text` is None."""
        self._current.append(Segment(start, end, text or self.document[start:end], SegmentKind.LITERAL))

    def add_substitute(self, start: int, end: int, text: str) -> None:
        """Append a range that renders as `text`."""
        self._current.append(Segment(start, end, text, SegmentKind.SUBSTITUTE))

    def end_paragraph(self) -> None:
        """Close the current paragraph."""
        if self.has_prose:
            self._paragraphs.append(self._current)
        self._current = []

    def begin_footnote(self) -> None:
        """Suspend the current paragraph until the matching `end_footnote`."""
        self._suspended.append(self._current)
        self._current = []

    def end_footnote(self) -> None:
        """Close the footnote and resume the paragraph that contains it."""
        self.end_paragraph()
        self._current = self._suspended.pop()

    def build_paragraphs(self) -> list[Paragraph]:
        """Close every open paragraph and return all of them, sorted by their start."""
        while self._suspended:
            self.end_footnote()
        self.end_paragraph()
        return sorted(self._paragraphs, key=lambda paragraph: paragraph[0].start)
