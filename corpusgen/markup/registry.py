"""The parser for each markup format, and the detection of a format from content."""

import re
from importlib import import_module

from corpusgen.markup.embedded_rules import find_front_matter_end
from corpusgen.markup.scanner import normalize_line_ends
from corpusgen.markup.segments import Paragraph
from corpusgen.markup.subtitles import CUE_TIMING
from corpusgen.text.markup_formats import MarkupFormat

_PARSERS: dict[MarkupFormat, tuple[str, str]] = {
    "text": ("plain_text", "find_text_paragraphs"),
    "markdown": ("markdown", "find_markdown_paragraphs"),
    "html": ("html", "find_html_paragraphs"),
    "xml": ("xml", "find_xml_paragraphs"),
    "latex": ("latex", "find_latex_paragraphs"),
    "subtitles": ("subtitles", "find_subtitle_paragraphs"),
}
_HTML_START = re.compile(r"(?i)(?:<\?xml[^<>]*+>\s*+)?(?:<!--[^<>]*+>\s*+)*+<(?:!doctype\s++html|html|head|body)\b")
_LATEX_LINE = re.compile(
    r"^[ \t]*+\\(?:documentclass|usepackage|begin\{(?:document|itemize|enumerate|figure)\}|chapter|(?:sub)*section)",
    re.MULTILINE,
)
_MARKDOWN_SIGNS = [
    re.compile(pattern, re.MULTILINE)
    for pattern in (
        r"^#{1,6} \S",
        r"^[ \t>]*+(?:```|~~~)",
        r"\]\([^\s()]++\)",
        r"\*\*\w[^*\n]*+\*\*",
        r"`[^`\n]++`",
        r"^(?:!!! [a-z]|:::)",
        r"^\|?[ :]*+-{3,}+[ :]*+\|",
        r"\n[ \t]*+\n(?: {4}|\t)(?=[a-z$#]).*[=|;(){}$/]",
    )
]


def find_paragraphs(document: str, markup_format: MarkupFormat) -> list[Paragraph]:
    """Find the prose of a document, in time that is linear in its length.

    Args:
        document: The whole document, with any line ends. It may start with a byte order mark.
        markup_format: Its format.

    Returns:
        The paragraphs, sorted by their start. No two segments overlap, but a footnote's paragraph can lie between two
        segments of the paragraph that contains it.

    Raises:
        UserError: `markup_format` is `xml` and the document is not well-formed.
    """
    module, function = _PARSERS[markup_format]
    paragraphs: list[Paragraph] = getattr(import_module(f"corpusgen.markup.{module}"), function)(document)
    return paragraphs


def detect_markup_format(opening: str) -> MarkupFormat:
    """Detect the format of a document that has no file name.

    Args:
        opening: The document, or its beginning.

    Returns:
        The format if the content is unambiguous, and otherwise `text`.
    """
    text = normalize_line_ends(opening).lstrip()
    if _HTML_START.match(text):
        return "html"
    if text.startswith(("<?xml ", "<TEI")):
        return "xml"
    if text.startswith("WEBVTT") or CUE_TIMING.search(text, 0, 100):
        return "subtitles"
    sign_count = sum(bool(sign.search(text)) for sign in _MARKDOWN_SIGNS)
    if _LATEX_LINE.search(text) and not _MARKDOWN_SIGNS[1].search(text):
        return "latex"
    return "markdown" if sign_count >= 2 or find_front_matter_end(text) else "text"
