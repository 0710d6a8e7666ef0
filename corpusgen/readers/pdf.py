"""Text extraction from the text layer of a PDF: lines from PDFium, joined into paragraphs by their geometry."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from statistics import median
from typing import Any, NamedTuple

from corpusgen.errors import UserError

_MARGIN_LINES = 2
"""The number of lines at the top and at the bottom of a page that can be a running header or footer."""
_MIN_FULL_LINE_LENGTH = 25
_PAGE_NUMBER = re.compile(r"(?i)[\W_]*+(?:pag(?:ina|e)?\.?\s*+)?\d{1,4}(?:\s*+(?:/|din|of)\s*+\d{1,4})?[\W_]*+")
_SENTENCE_END = re.compile(r"""[.!?…:;]["”»')\]]*+\Z""")
_LIST_ITEM = re.compile(r"[•▪◦●■]|\(?(?:[a-z]|\d{1,3})\)\s")
_LIGATURES = {code: unicodedata.normalize("NFKC", chr(code)) for code in range(0xFB00, 0xFB07)}
# PDFium reports a hyphen at the end of a line as U+0002, and omits the line break.
_LINE_END_HYPHEN = "\x02"


class _Line(NamedTuple):
    text: str
    left: float
    right: float
    baseline: float
    height: float
    page_index: int


def extract_pdf_paragraphs(content: bytes) -> list[str]:
    """Return the paragraphs of a PDF, without page numbers and running headers and footers.

    A word that is hyphenated at the end of a line keeps its hyphen and line break, for unwrapping to resolve.

    Raises:
        UserError: `content` is corrupt or encrypted, or has no text layer.
    """
    import pypdfium2

    try:
        with pypdfium2.PdfDocument(content) as document:
            pages = [list(_read_lines(page.get_textpage(), index)) for index, page in enumerate(document)]
    except pypdfium2.PdfiumError as error:
        raise UserError(f"not a readable PDF file ({error})") from None
    if not any(pages):
        raise UserError("the PDF has no text layer, so it is probably a scan and needs OCR first")
    pages = _remove_running_lines(pages)
    lines = [line for page in pages for line in page]
    gaps = [gap for above, below in pairwise(lines) if (gap := (above.baseline - below.baseline) / above.height) > 0.5]
    line_spacing = median(gaps or [1.0])
    right_margins = _find_right_margins(pages)
    parts = [line.text for line in lines[:1]]
    for previous, line in pairwise(lines):
        if not _is_paragraph_continuation(previous, line, right_margins[previous], line_spacing):
            parts.append("\n\n")
        else:
            parts.append("\n" if re.search(r"\w[-\xad¬]\Z", previous.text) else " ")
        parts.append(line.text)
    return "".join(parts).split("\n\n")


def _read_lines(text_page: Any, page_index: int) -> Iterator[_Line]:
    from pypdfium2.raw import FPDFText_GetUnicode

    codes = (FPDFText_GetUnicode(text_page, index) for index in range(text_page.count_chars()))
    characters = "".join(chr(code) if 0 < code < 0xD800 or 0xE000 <= code < 0x110000 else "\ufffd" for code in codes)
    for match in re.finditer(
        rf"\S(?:[^\r\n{_LINE_END_HYPHEN}]*[^\s{_LINE_END_HYPHEN}])?{_LINE_END_HYPHEN}?", characters
    ):
        indices = match.start(), (match.start() + match.end()) // 2, match.end() - 1
        first, middle, last = (text_page.get_charbox(index, loose=True) for index in indices)
        height = max(median(box[3] - box[1] for box in (first, middle, last)), 1.0)
        baseline = median(box[1] for box in (first, middle, last))
        text = match[0].replace(_LINE_END_HYPHEN, "-").translate(_LIGATURES)
        yield _Line(text, first[0], last[2], baseline, height, page_index)


def _remove_running_lines(pages: list[list[_Line]]) -> list[list[_Line]]:
    """Remove page numbers, and the marginal lines that recur at one height on several pages, apart from digits."""

    def get_key(line: _Line) -> tuple[str, int]:
        return re.sub(r"\d+", "", line.text).strip(), round(line.baseline)

    by_height = [sorted(page, key=lambda line: line.baseline) for page in pages]
    marginal = {line for page in by_height for line in page[:_MARGIN_LINES] + page[-_MARGIN_LINES:]}
    counts = Counter(map(get_key, marginal))
    outermost = {line for page in by_height for line in page[:1] + page[-1:]}
    removed = {line for line in marginal if counts[get_key(line)] > 1}
    removed |= {line for line in outermost if _PAGE_NUMBER.fullmatch(line.text)}
    return [[line for line in page if line not in removed] for page in pages]


def _find_right_margins(pages: list[list[_Line]]) -> dict[_Line, float]:
    """Return, for each line, the rightmost end among the nearby lines that overlap it horizontally."""
    return {
        line: max(
            (other.right for other in page[max(index - 5, 0) : index + 6] if other.left < line.right),
            default=line.right,
        )
        for page in pages
        for index, line in enumerate(page)
    }


def _is_paragraph_continuation(previous: _Line, line: _Line, right_margin: float, line_spacing: float) -> bool:
    if _LIST_ITEM.match(line.text) and _SENTENCE_END.search(previous.text):
        return False
    is_open = not _SENTENCE_END.search(previous.text)
    gap = (previous.baseline - line.baseline) / previous.height
    if previous.page_index == line.page_index and gap > 2 * line_spacing:
        return False
    if abs(previous.height - line.height) > 0.15 * previous.height:
        return is_open and line.text[0].islower() and len(previous.text) >= _MIN_FULL_LINE_LENGTH
    if is_open and line.text[0].islower() and not _LIST_ITEM.match(line.text):
        return True
    next_word_width = (line.right - line.left) / len(line.text) * (len(line.text.split()[0]) + 3)
    is_full = previous.right + next_word_width >= right_margin and len(previous.text) >= _MIN_FULL_LINE_LENGTH
    if previous.page_index != line.page_index or gap < 0:
        return is_full and (is_open or not line.text[0].isupper())
    is_indented = line.left > previous.left + line.height
    return is_full and gap < 1.25 * line_spacing and (is_open or not is_indented)
