"""Prose extraction from Markdown and MDX.

The scanner finds the extensions of Markdown, which are replaced by mask characters. pulldown-cmark then parses the
CommonMark structure of the masked text, and its source offsets are mapped back to the document.
"""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import pyromark

from corpusgen.markup.embedded_rules import find_front_matter_end
from corpusgen.markup.markdown_rules import get_markdown_scanner
from corpusgen.markup.scanner import Region, RegionKind, add_region, normalize_line_ends
from corpusgen.markup.segments import Paragraph, ParagraphBuilder, create_offset_converter

# Emphasis delimiters treat the first mask as a letter and the second as punctuation.
_VISIBLE_MASK, _INVISIBLE_MASK = "\ufdd0", "\u2e4f"
_MASKS = _VISIBLE_MASK + _INVISIBLE_MASK
_ADMONITION_INDENT = 4
_OPTIONS = pyromark.Options.ENABLE_TABLES | pyromark.Options.ENABLE_STRIKETHROUGH | pyromark.Options.ENABLE_TASKLISTS
_INLINE_TAGS = frozenset({"Emphasis", "Strong", "Strikethrough", "Link", "Image"})
_LABEL_LINK_TYPES = ("Shortcut", "Collapsed", "Autolink", "Email")
"""The links whose text is also their label or address."""
_UNDEFINED_LABEL = re.compile(r"(?<=\])\[[^\[\]]*+\]")
_INDENTED_PARAGRAPH = re.compile(r"\S.*+(?:\n[ \t]*+\S.*+)*+")
# To CommonMark, an indented block is code; writers also indent paragraphs.
_SENTENCES = re.compile(
    rf"[\s„“\"«*_—–{_MASKS}-]*+[A-ZĂÂÎȘȚŞŢ][^\W\d_]*+,?(?:[*_]*+[ -][^={{}}<>|\\]*)[.!?…:][\s”\"»)*_{_MASKS}]*+"
)


def find_markdown_paragraphs(document: str) -> list[Paragraph]:
    """Return the paragraphs, headings, list items, table cells and admonition titles of `document`."""
    builder = ParagraphBuilder(document)
    text = normalize_line_ends(document)
    _MarkdownParser(builder, text, find_front_matter_end(text) or int(document.startswith("\ufeff")), len(text))
    return builder.build_paragraphs()


class _MarkdownParser:
    """Adds the paragraphs of `text[start:end]` to `builder` on construction."""

    def __init__(self, builder: ParagraphBuilder, text: str, start: int, end: int) -> None:
        self._builder = builder
        regions = list(get_markdown_scanner().find_regions(text, start, end))
        self._regions = [it for it in regions if it.kind is not RegionKind.BLOCK]
        self._region_ends = [region.match.end() for region in self._regions]
        masked = _mask_regions(builder.document, regions, start, end)
        headers = {it.match.end() - start for it in regions if "indented" in it.match.re.groupindex}
        self._masked, self._to_document_offset = _dedent_admonitions(masked, text, start, headers)
        self._parse_range(0, len(self._masked))
        for region in regions:
            if title := region.match.groupdict().get("title"):
                # A title is one line, and cannot be another admonition.
                indentation = len(title) - len(title.lstrip(" \t:/!?[="))
                title_start, title_end = region.match.span("title")
                _MarkdownParser(builder, text, title_start + indentation, title_end)

    def _parse_range(self, start: int, end: int) -> None:
        builder = self._builder
        ignored_until = 0
        for name, value, event_start, event_end in _parse_events(self._masked, start, end):
            if event_start < ignored_until:
                continue
            tag, attributes = _split_variant(value) if name in ("Start", "End") else _split_variant("")
            if name == "Text":
                self._add_text(value, event_start, event_end)
            elif name == "SoftBreak":
                offset = self._to_document_offset(event_start)
                builder.add_substitute(offset, offset + 1, " ")
            elif name == "Code":
                builder.add_literal(*self._to_document_range(event_start, event_end))
            elif name == "Start" and tag == "Image":
                ignored_until = event_end
            elif name == "Start" and tag == "Link" and attributes["link_type"] in _LABEL_LINK_TYPES:
                label_start, label_end = self._to_document_range(event_start, event_end)
                builder.add_literal(label_start, label_end, builder.document[label_start:label_end].strip("[]<>"))
                ignored_until = event_end
            elif name == "Start" and tag == "CodeBlock":
                builder.end_paragraph()
                ignored_until = event_end
                if attributes == "Indented":
                    self._parse_indented_prose(event_start, event_end)
            elif name not in ("InlineHtml", "TaskListMarker") and tag not in _INLINE_TAGS:
                builder.end_paragraph()
        builder.end_paragraph()

    def _parse_indented_prose(self, start: int, end: int) -> None:
        for paragraph in _INDENTED_PARAGRAPH.finditer(self._masked, start, end):
            if _SENTENCES.fullmatch(paragraph[0]):
                self._parse_range(*paragraph.span())

    def _to_document_range(self, start: int, end: int) -> tuple[int, int]:
        return self._to_document_offset(start), self._to_document_offset(end - 1) + 1

    def _add_text(self, rendered: str, masked_start: int, masked_end: int) -> None:
        start, end = self._to_document_range(masked_start, masked_end)
        if rendered != self._masked[masked_start:masked_end]:
            self._builder.add_substitute(start, end, rendered)
            return
        for index in range(bisect_right(self._region_ends, start), len(self._regions)):
            region = self._regions[index]
            if region.match.start() >= end:
                break
            self._add_prose(start, region.match.start())
            # A link destination reaches this point only if no link text precedes it.
            is_destination = "destination" in region.match.re.groupindex
            add_region(self._builder, region._replace(kind=RegionKind.LITERAL) if is_destination else region)
            start = region.match.end()
        self._add_prose(start, end)

    def _add_prose(self, start: int, end: int) -> None:
        for label in _UNDEFINED_LABEL.finditer(self._builder.document, start, end):
            self._builder.add_prose(start, label.start())
            self._builder.add_literal(*label.span())
            start = label.end()
        self._builder.add_prose(start, end)


def _mask_regions(document: str, regions: Iterable[Region], start: int, end: int) -> str:
    """Return `document[start:end]` with each region replaced by as many mask characters, or by blank lines."""
    parts = []
    for match, kind in regions:
        parts.append(document[start : match.start()])
        start = match.end()
        if kind is RegionKind.BLOCK:
            parts.append("\n".join(" " * len(line) for line in match[0].split("\n")))
        elif "destination" in match.re.groupindex:
            parts.append(f"({_VISIBLE_MASK * (len(match[0]) - 2)})")
        else:
            is_visible = kind in (RegionKind.LITERAL, RegionKind.CODE)
            parts.append((_VISIBLE_MASK if is_visible else _INVISIBLE_MASK) * len(match[0]))
    masked = "".join([*parts, document[start:end]])
    return re.sub("[\ud800-\udfff\0]", "\ufffd", re.sub(r"\r(?!\n)", "\n", masked))


def _dedent_admonitions(masked: str, text: str, start: int, header_ends: set[int]) -> tuple[str, Callable[[int], int]]:
    """Remove the indentation of admonition content.

    Args:
        masked: The masked form of `text[start:]`.
        text: The unmasked text, whose indentation is measured.
        start: The offset of `masked` in the document.
        header_ends: The offsets in `masked` at which an admonition's header line ends.

    Returns:
        The dedented text, and a function from its offsets to those of the document.
    """
    if not header_ends:
        return masked, lambda offset: offset + start
    lines, line_starts, shifts = [], [], []
    content_indents: list[int] = []
    position = removed_count = 0
    for line in masked.split("\n"):
        original = text[start + position : start + position + len(line)]
        is_header = position + len(line) in header_ends
        prefix = original[: len(original) - len(original.lstrip(" \t"))]
        indent = len(prefix.expandtabs(_ADMONITION_INDENT))
        while (is_header or line.strip()) and content_indents and indent < content_indents[-1]:
            content_indents.pop()
        dedent = re.match(rf"(?:\t| {{{_ADMONITION_INDENT}}}){{0,{len(content_indents)}}}", line)
        assert dedent
        lines.append(line[dedent.end() :])
        line_starts.append(position - removed_count)
        removed_count += dedent.end()
        shifts.append(start + removed_count)
        if is_header:
            content_indents.append(indent + _ADMONITION_INDENT)
        position += len(line) + 1
    return "\n".join(lines), lambda offset: offset + shifts[bisect_right(line_starts, offset) - 1]


def _parse_events(masked: str, start: int, end: int) -> Iterator[tuple[str, Any, int, int]]:
    """Yield the name, value and range of each parser event in `masked[start:end]`. Adjacent text events are merged."""
    markdown = masked[start:end]
    to_code_points = create_offset_converter(markdown.encode())
    text_start = text_end = 0
    for event, byte_range in pyromark.events_with_range(markdown, options=_OPTIONS):
        name, value = _split_variant(event)
        event_start, event_end = (start + to_code_points(byte_range[key]) for key in ("start", "end"))
        is_verbatim = name == "Text" and value == masked[event_start:event_end]
        if is_verbatim and event_start == text_end > text_start:
            text_end = event_end
            continue
        if text_start < text_end:
            yield "Text", masked[text_start:text_end], text_start, text_end
        text_start, text_end = (event_start, event_end) if is_verbatim else (0, 0)
        if not is_verbatim:
            yield name, value, event_start, event_end


def _split_variant(variant: Any) -> tuple[str, Any]:
    """Return the name and the payload of a Rust enum value, which pyromark gives as a string or a one-item dict."""
    return (variant, None) if isinstance(variant, str) else next(iter(variant.items()))
