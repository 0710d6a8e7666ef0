"""Text extraction from Word documents."""

from collections.abc import Iterator
from typing import Any

from corpusgen.readers.office import open_office_package

_SPECIAL_CHARACTERS = {"tab": " ", "ptab": " ", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
# A nested paragraph, in a text box, is visited separately.
_SKIPPED_ELEMENTS = frozenset({"del", "moveFrom", "p", "pPr", "rPr", "rt"})


def extract_docx_paragraphs(content: bytes) -> list[str]:
    """Return the paragraphs of the body, its tables and its text boxes, with tracked changes accepted.

    Raises:
        UserError: `content` is not a readable DOCX file.
    """
    import docx

    with open_office_package(content, "DOCX") as stream:
        body = docx.Document(stream).element.body
    # Word stores a text box twice: as a drawing, and as a fallback for older versions.
    elements = body.xpath(".//w:p[not(ancestor::*[local-name()='Fallback'])]")
    return [text for element in elements if (text := "".join(_iter_text(element)).strip())]


def _iter_text(parent: Any) -> Iterator[str]:
    for element in parent.iterchildren("{*}*"):
        name = element.tag.rpartition("}")[2]
        if name == "t":
            yield element.text or ""
        elif name in _SPECIAL_CHARACTERS:
            yield _SPECIAL_CHARACTERS[name]
        elif name == "oMath":
            yield f"${''.join(_iter_text(element))}$"
        elif name not in _SKIPPED_ELEMENTS and not (name == "r" and _is_hidden(element)):
            yield from _iter_text(element)


def _is_hidden(run: Any) -> bool:
    vanish = run.find("{*}rPr/{*}vanish")
    return vanish is not None and not {"0", "false", "off"} & set(vanish.values())
