"""Prose extraction from XML, with the conventions of TEI and DocBook."""

import html
import re
from dataclasses import dataclass, field
from xml.parsers import expat

from corpusgen.errors import UserError
from corpusgen.markup.html import get_text_node_scanner
from corpusgen.markup.html_elements import BLOCK_ELEMENTS, CODE_ELEMENTS, OPAQUE_ELEMENTS
from corpusgen.markup.scanner import add_scanned_text, format_inline_code, normalize_line_ends
from corpusgen.markup.segments import Paragraph, ParagraphBuilder, create_offset_converter

_MAX_DEPTH = 200
_PARAGRAPHS = BLOCK_ELEMENTS | {"ab", "cell", "item", "l", "lg", "para", "speaker", "u"}
_INLINE = frozenset({"b", "em", "emph", "emphasis", "hi", "i", "pc", "strong", "w"})
_CODE = CODE_ELEMENTS | {"command", "filename", "formula", "ident", "literal", "math"}
_OPAQUE = OPAQUE_ELEMENTS | {"del", "eg", "egXML", "fw", "programlisting", "rdg", "screen", "teiHeader"}
_FOOTNOTES = frozenset({"footnote", "incident", "kinesic", "note", "vocal"})
_LINE_BREAKS = frozenset({"br", "cb", "lb", "pb"})
_SEVERAL_WORDS = re.compile(r"\S\s++\S")


@dataclass
class _Element:
    name: str
    attributes: dict[str, str]
    start: int
    end: int = 0
    children: list[_Element | tuple[int, int]] = field(default_factory=list)
    """The child elements, and the ranges of the text nodes."""


def find_xml_paragraphs(document: str) -> list[Paragraph]:
    """Return the text of the elements of `document`, without the TEI header, code and one-word data fields.

    Raises:
        UserError: The document is not well-formed XML.
    """
    builder = ParagraphBuilder(document)
    text = normalize_line_ends(document)
    if text.strip():
        _add_children(builder, text, _parse_tree(text.replace("\n", " ", document.startswith("\ufeff"))))
    return builder.build_paragraphs()


def _parse_tree(text: str) -> _Element:
    """Parse `text` into a tree with code point offsets. No external entity is loaded, and no entity is expanded."""
    skipped_length = len(text) - len(text.lstrip())
    data = text[skipped_length:].encode(errors="replace")
    to_code_points = create_offset_converter(data)
    parser = expat.ParserCreate("utf-8")
    parser.UseForeignDTD(True)
    stack = [_Element("", {}, 0)]
    text_start: int | None = None

    def get_offset() -> int:
        return skipped_length + to_code_points(parser.CurrentByteIndex)

    def open_text(*_: object) -> None:
        nonlocal text_start
        text_start = get_offset() if text_start is None else text_start

    def close_text(*_: object) -> None:
        nonlocal text_start
        if text_start is not None:
            stack[-1].children.append((text_start, get_offset()))
        text_start = None

    def open_element(name: str, attributes: dict[str, str]) -> None:
        close_text()
        if len(stack) > _MAX_DEPTH:
            raise UserError(f"line {parser.CurrentLineNumber}: the XML is nested more than {_MAX_DEPTH} elements deep")
        stack[-1].children.append(element := _Element(name.rpartition(":")[2], attributes, get_offset()))
        stack.append(element)

    def close_element(_: str) -> None:
        close_text()
        stack.pop().end = get_offset()

    parser.StartElementHandler, parser.EndElementHandler = open_element, close_element
    parser.CharacterDataHandler = parser.SkippedEntityHandler = open_text
    # Setting a default handler also turns off the expansion of internal entities.
    parser.DefaultHandler = close_text
    try:
        parser.Parse(data, True)
    except expat.ExpatError as error:
        line_number = error.lineno + text.count("\n", 0, skipped_length)
        raise UserError(f"line {line_number}: not well-formed XML ({expat.ErrorString(error.code)})") from None
    return stack[0]


def _add_children(builder: ParagraphBuilder, text: str, parent: _Element, is_inline: bool = False) -> None:
    """Add the content of `parent`. Its child elements are inline if `is_inline`, or if it has a text node."""
    children = parent.children
    is_inline = is_inline or any(isinstance(it, tuple) and text[it[0] : it[1]].strip() for it in children)
    for index, child in enumerate(children):
        if isinstance(child, _Element):
            _add_element(builder, text, child, is_inline)
            continue
        start, end = child
        content = text[start:end]
        if index and _is_joined_to_next(children[index - 1]):
            start = end - len(content.lstrip())
        if index + 1 < len(children) and _is_joined_to_previous(children[index + 1]):
            end = max(start, child[0] + len(content.rstrip()))
        add_scanned_text(builder, get_text_node_scanner(), text, start, end)


def _add_element(builder: ParagraphBuilder, text: str, element: _Element, is_inline: bool) -> None:
    name = element.name
    elements = [child for child in element.children if isinstance(child, _Element)]
    if name in _CODE:
        builder.add_literal(element.start, element.end, format_inline_code(text[element.start : element.end]))
    elif name in _OPAQUE:
        return
    elif name in _LINE_BREAKS:
        if not _is_joined_to_next(element) and name != "pb":
            builder.add_substitute(element.start, element.start + 1, " ")
    elif name in _FOOTNOTES:
        builder.begin_footnote()
        _add_children(builder, text, element)
        builder.end_footnote()
    elif name == "choice" and elements:
        edited = next((child for child in elements if child.name in ("corr", "reg", "abbr")), elements[0])
        _add_children(builder, text, edited, is_inline=True)
    elif name not in _PARAGRAPHS and (is_inline or name in _INLINE):
        _add_children(builder, text, element, is_inline=True)
    else:
        builder.end_paragraph()
        # A one-word field of an unknown element may be an identifier.
        ranges = (child for child in element.children if isinstance(child, tuple))
        if name in _PARAGRAPHS or elements or any(_SEVERAL_WORDS.search(html.unescape(text[a:b])) for a, b in ranges):
            _add_children(builder, text, element)
            builder.end_paragraph()


def _is_joined_to_next(node: _Element | tuple[int, int]) -> bool:
    """Return whether the whitespace after `node` is layout, and not a word boundary."""
    return isinstance(node, _Element) and (
        node.attributes.get("break") == "no" or node.attributes.get("join") in ("right", "both")
    )


def _is_joined_to_previous(node: _Element | tuple[int, int]) -> bool:
    """Return whether the whitespace before `node` is layout, and not a word boundary."""
    return isinstance(node, _Element) and (
        node.attributes.get("break") == "no" or node.attributes.get("join") in ("left", "both")
    )
