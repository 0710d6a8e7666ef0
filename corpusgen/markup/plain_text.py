"""Prose extraction from plain text: every line, excluding unambiguous markup."""

import re
from functools import cache

from corpusgen.markup import embedded_rules as rules
from corpusgen.markup.scanner import Region, RegionKind, Rule, Scanner, add_region, normalize_line_ends
from corpusgen.markup.segments import Paragraph, ParagraphBuilder

_LINE_END = re.compile(r"\r\n?|\n")
_MAX_LOOKAHEAD = 100_000
"""The number of characters after which a construct that is still open is assumed never to close."""
_UNCLOSED_OPENING = re.compile(
    rf"\$\$|\\[\[(]|\\begin\{{{rules.OPAQUE_ENVIRONMENTS}\}}|\{{[%{{]|<!--|<\?|(?i:<(?:script|style|pre|svg|code)\b)"
    r"|<[A-Za-z][^<>]*+\Z|\A\s*+(?:---|\+\+\+)[ \t]*\n"
)


@cache
def _get_scanner() -> Scanner:
    return Scanner(
        [
            rules.FENCED_CODE,
            rules.restrict_to_one_line(rules.INLINE_CODE._replace(pattern=r"(?<!\w)" + rules.INLINE_CODE.pattern)),
            *rules.DELIMITED_MATH,
            rules.restrict_to_one_line(rules.DOLLAR_MATH),
            *rules.TEMPLATE_TAGS,
            *rules.HTML_CONTENT,
            rules.KNOWN_TAG,
            rules.ESCAPED_TAG,
            rules.ATTRIBUTE_LIST,
            Rule("(", r"(?<=\])\([^\s()]++(?: \"[^\"\n]*+\")?\)", RegionKind.HIDDEN),
            Rule("[", r"(?=\[[^\[\]\n]++\]:[ \t]*+[^\s/#.]*+[/#.]\S)" + rules.LINK_DEFINITION, RegionKind.BLOCK, True),
        ]
    )


def find_text_paragraphs(document: str) -> list[Paragraph]:
    """Return one paragraph for each line of `document` that has prose."""
    text = normalize_line_ends(document)
    builder = ParagraphBuilder(document)

    def add_lines(start: int, end: int) -> None:
        for line_end in _LINE_END.finditer(document, start, end):
            builder.add_prose_with_entities(start, line_end.start())
            builder.end_paragraph()
            start = line_end.end()
        builder.add_prose_with_entities(start, end)

    position = rules.find_front_matter_end(text) or int(document.startswith("\ufeff"))
    for region in _get_scanner().find_regions(text, position):
        add_lines(position, region.match.start())
        add_region(builder, region)
        position = region.match.end()
    add_lines(position, len(document))
    return builder.build_paragraphs()


def find_stable_length(document: str) -> int:
    """Return the length of the longest prefix of whole lines whose paragraphs do not depend on what follows.

    Args:
        document: The part of a plain text stream that has been read.

    Returns:
        An offset at the start of a line, outside any construct that is still open.
    """
    # A final carriage return may be the first half of a line end.
    text = normalize_line_ends(document.removesuffix("\r"))
    text = text[: text.rfind("\n") + 1]
    position = rules.find_front_matter_end(text)
    regions = [(0, position)] if position else []
    limit = len(text)
    for region in (*_get_scanner().find_regions(text, position), None):
        start, end = region.match.span() if region else (len(text), len(text))
        opening = _UNCLOSED_OPENING.search(text, max(position, len(text) - _MAX_LOOKAHEAD), start)
        if opening or (region and _is_unclosed_fence(region)):
            limit = opening.start() if opening else start
            break
        regions.append((start, end))
        position = end
    limit = text.rfind("\n", 0, limit) + 1
    for start, end in reversed(regions):
        if start < limit < end:
            limit = text.rfind("\n", 0, start) + 1
    return limit


def _is_unclosed_fence(region: Region) -> bool:
    """Return whether `region` is a code fence that extends to the end of the text."""
    return region.match.end() == len(region.match.string)
