"""Prose extraction from HTML."""

import re
from functools import cache
from html.parser import HTMLParser
from itertools import accumulate

from corpusgen.markup import embedded_rules as rules
from corpusgen.markup.html_elements import BLOCK_ELEMENTS, CODE_ELEMENTS, OPAQUE_ELEMENTS, VOID_ELEMENTS
from corpusgen.markup.scanner import Scanner, add_scanned_text, format_inline_code, normalize_line_ends
from corpusgen.markup.segments import Paragraph, ParagraphBuilder

_SERVER_SIDE_CODE = re.compile(r"<\?(?:php|=).*?(?:\?>|\Z)|<%.*?(?:%>|\Z)", re.DOTALL)
_OPAQUE_CLASSES = frozenset({"math", "katex", "MathJax", "arithmatex", "mermaid", "notranslate", "mwe-math-element"})
_RAW_TEXT_ELEMENTS = frozenset({"iframe", "noembed", "noframes", "plaintext"})
_SENTENCE_START = re.compile(r"\s*+(?:<[^<>]*+>\s*+){0,5}+(.?)")


@cache
def get_text_node_scanner() -> Scanner:
    """Return the scanner for the mathematics, template tags and quoted HTML inside a text node."""
    return Scanner([*rules.MATHEMATICS, *rules.TEMPLATE_TAGS, *rules.HTML_CONTENT, rules.KNOWN_TAG, rules.ESCAPED_TAG])


def find_html_paragraphs(document: str) -> list[Paragraph]:
    """Return the text of each block element of `document`, without scripts, styles and preformatted text."""
    parser = _ProseParser(document)
    # To an HTML parser, the first ">" inside server-side code would end it.
    parser.feed(
        _SERVER_SIDE_CODE.sub(lambda match: f"<?{re.sub(r'.', '_', match[0][2:-1])}>"[: len(match[0])], parser.text)
    )
    parser.close()
    parser.flush_text(len(document))
    return parser.builder.build_paragraphs()


class _ProseParser(HTMLParser):
    def __init__(self, document: str) -> None:
        super().__init__()
        self.builder = ParagraphBuilder(document)
        self.text = normalize_line_ends(document)
        self._line_starts = [0, *accumulate(len(line) + 1 for line in self.text.split("\n"))]
        self._text_start: int | None = None
        self._opaque_tag: str | None = None
        self._opaque_start = self._opaque_depth = 0

    def _get_offset(self) -> int:
        line_number, column = self.getpos()
        return self._line_starts[line_number - 1] + column

    def flush_text(self, end: int) -> None:
        """Add the pending text node, which ends at `end`."""
        if self._text_start is not None:
            start = self._text_start + (self._text_start == 0 and self.builder.document.startswith("\ufeff"))
            add_scanned_text(self.builder, get_text_node_scanner(), self.text, start, end)
            self._text_start = None

    def handle_data(self, data: str) -> None:
        if self._opaque_tag is None and self._text_start is None:
            self._text_start = self._get_offset()

    def handle_comment(self, data: str) -> None:
        self.flush_text(self._get_offset())

    def handle_decl(self, decl: str) -> None:
        self.flush_text(self._get_offset())

    handle_pi = unknown_decl = handle_comment

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.flush_text(offset := self._get_offset())
        if self._opaque_tag in CODE_ELEMENTS and tag in BLOCK_ELEMENTS:
            self._opaque_tag = None
        if self._opaque_tag is not None:
            self._opaque_depth += tag == self._opaque_tag
            return
        if tag in BLOCK_ELEMENTS or tag == "pre":
            self.builder.end_paragraph()
        elif tag == "br":
            self._add_line_break(offset, offset + len(self.get_starttag_text() or ""))
        if tag not in VOID_ELEMENTS and _is_opaque(tag, dict(attrs)):
            self._opaque_tag, self._opaque_start, self._opaque_depth = tag, offset, 1

    def handle_endtag(self, tag: str) -> None:
        self.flush_text(offset := self._get_offset())
        if tag == self._opaque_tag:
            self._opaque_depth -= 1
            if not self._opaque_depth:
                self._opaque_tag = None
                if tag in CODE_ELEMENTS or tag in ("span", "math"):
                    code = format_inline_code(self.text[self._opaque_start : offset])
                    self.builder.add_literal(self._opaque_start, offset, code)
        if self._opaque_tag is None and tag in BLOCK_ELEMENTS:
            self.builder.end_paragraph()

    def _add_line_break(self, start: int, end: int) -> None:
        """Add a space if the sentence continues in lower case, and otherwise end the paragraph."""
        following = _SENTENCE_START.match(self.text, end)
        if following and following[1].islower():
            self.builder.add_substitute(start, end, " ")
        else:
            self.builder.end_paragraph()


def _is_opaque(tag: str, attributes: dict[str, str | None]) -> bool:
    classes = (attributes.get("class") or "").split()
    if tag in CODE_ELEMENTS or tag in OPAQUE_ELEMENTS or tag in _RAW_TEXT_ELEMENTS:
        return True
    if tag == "sup":
        return any("ref" in name or "footnote" in name for name in classes)
    # Other elements may lack an end tag, or be the whole page.
    return tag in ("span", "div") and (attributes.get("translate") == "no" or not _OPAQUE_CLASSES.isdisjoint(classes))
