"""A rule-based scanner for the markup that is embedded in other formats, such as mathematics and template tags."""

import html
import re
from collections.abc import Callable, Iterable, Iterator
from enum import Enum, auto
from typing import NamedTuple

from corpusgen.markup.segments import ParagraphBuilder

_MAX_LINE_PREFIX = 80
_CONTAINER_PREFIX = re.compile(r"(?:[ \t>]|[-*+][ \t]|\d{1,3}[.)][ \t])*+")
_LINE_END = re.compile(r"[ \t]*+$", re.MULTILINE)


class RegionKind(Enum):
    """How a region of markup affects the paragraph around it."""

    HIDDEN = auto()
    """The region is omitted from the rendered text."""
    LITERAL = auto()
    """The region is rendered verbatim, and is not editable."""
    CODE = auto()
    """The region is rendered as its group `code`, in backticks."""
    BREAK = auto()
    """The region is omitted from the rendered text, and ends the paragraph."""
    BLOCK = auto()
    """The region is a break that consists of complete lines."""
    SKIPPED = auto()
    """The region is passed to the host format's parser, and no other rule applies inside it."""


class Region(NamedTuple):
    """A match of a rule."""

    match: re.Match[str]
    kind: RegionKind


class Rule(NamedTuple):
    """A construct, the characters that it can start with, and its kind or a function that computes it."""

    first_characters: str
    pattern: str
    kind: RegionKind | Callable[[re.Match[str]], RegionKind | None]
    """The function returns None to reject the match."""
    at_line_start: bool = False
    """Whether only indentation, quotation markers and list markers may precede it on its line."""


class Scanner:
    """Finds non-overlapping matches of rules, leftmost first and then in the order of the rules."""

    def __init__(self, rules: Iterable[Rule], extra_trigger: str = "(?!)") -> None:
        """Compile `rules`. A rule that starts with a letter is tried only where `extra_trigger` matches."""
        self._rules: dict[str, list[tuple[re.Pattern[str], Rule]]] = {}
        for rule in rules:
            for character in rule.first_characters:
                self._rules.setdefault(character, []).append((re.compile(rule.pattern, re.MULTILINE), rule))
        symbols = re.escape("".join(character for character in self._rules if not character.isalpha()))
        self._trigger = re.compile(f"[{symbols}]|{extra_trigger}", re.MULTILINE)

    def find_regions(self, text: str, start: int = 0, end: int | None = None) -> Iterator[Region]:
        """Yield the regions in `text[start:end]`. `text` must come from `normalize_line_ends`."""
        end = len(text) if end is None else end
        while trigger := self._trigger.search(text, start, end):
            position = trigger.start()
            start = position + 1
            for pattern, rule in self._rules[text[position]]:
                if rule.at_line_start and not is_at_line_start(text, position):
                    continue
                match = pattern.match(text, position, end)
                if match and (kind := rule.kind if isinstance(rule.kind, RegionKind) else rule.kind(match)):
                    start = match.end()
                    if kind is not RegionKind.SKIPPED:
                        yield Region(match, kind)
                    break


def normalize_line_ends(document: str) -> str:
    """Return a copy of equal length in which every line ends with a line feed and has no carriage return.

    A leading byte order mark becomes a line feed, so that the first line starts like any other.
    """
    text = document.replace("\r\n", " \n").replace("\r", "\n")
    return "\n" + text[1:] if text.startswith("\ufeff") else text


def is_at_line_start(text: str, position: int) -> bool:
    """Return whether only indentation, quotation markers and list markers precede `position` on its line."""
    window_start = max(position - _MAX_LINE_PREFIX, 0)
    line_start = text.rfind("\n", window_start, position) + 1
    return line_start >= window_start and bool(_CONTAINER_PREFIX.fullmatch(text, line_start, position))


def is_full_line_match(match: re.Match[str]) -> bool:
    """Return whether no other text shares a line with `match`."""
    return is_at_line_start(match.string, match.start()) and bool(_LINE_END.match(match.string, match.end()))


def add_region(builder: ParagraphBuilder, region: Region) -> None:
    """Apply `region` to the current paragraph of `builder`."""
    if region.kind is RegionKind.LITERAL:
        builder.add_literal(*region.match.span())
    elif region.kind is RegionKind.CODE:
        builder.add_literal(*region.match.span(), format_inline_code(region.match["code"]))
    elif region.kind is not RegionKind.HIDDEN:
        builder.end_paragraph()


def add_scanned_text(builder: ParagraphBuilder, scanner: Scanner, text: str, start: int, end: int) -> None:
    """Append `text[start:end]`, with its entities and the regions that `scanner` finds in it."""
    for region in scanner.find_regions(text, start, end):
        builder.add_prose_with_entities(start, region.match.start())
        add_region(builder, region)
        start = region.match.end()
    builder.add_prose_with_entities(start, end)


def format_inline_code(markup: str) -> str:
    """Return the content of an HTML code element as Markdown inline code."""
    return f"`{html.unescape(re.sub(r'</?[A-Za-z][^<>]*>', '', markup)).strip()}`"
