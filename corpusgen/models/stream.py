"""Restoration of strings and of UTF-8 streams, which changes marks and preserves every other character."""

import codecs
import re
from collections.abc import Iterator
from io import BufferedIOBase
from itertools import chain
from typing import NamedTuple

from corpusgen.arrays.texts import Texts
from corpusgen.errors import UserError
from corpusgen.markup.plain_text import find_stable_length
from corpusgen.markup.registry import find_paragraphs
from corpusgen.markup.segments import Segment, SegmentKind
from corpusgen.models.documents.formats import check_binary_signature, detect_format
from corpusgen.models.documents.restorer import (
    Change,
    DocumentRestorer,
    LetterEdit,
    apply_letter_edits,
    count_line_ends,
    list_changes,
)
from corpusgen.models.documents.rows import extract_rows, find_row_boundary, join_wrapped_lines
from corpusgen.models.projection import project_marks
from corpusgen.models.restorer import Restorer
from corpusgen.text.markup_formats import MarkupFormat

BLOCK_BYTES = 1 << 16
_MAX_PARAGRAPH_LENGTH = 1 << 20
"""The length above which a plain text stream is split inside a line or a wrapped paragraph."""
_PLAIN_FIRST_LINE = re.compile(rb"(?:\xef\xbb\xbf)?[A-Z\xc3\xc4\xc5\xc8][^\n:]*+(?::[^\n]{40}[^\n]*+)?\n")
"""A first line of prose. Any other may start markup, which is detected from a whole block."""
_LAST_BLANK_LINE = re.compile(r"(?s).*(?:\n[ \t\r]*\n|\r[ \t]*\r(?!\n))")
_CONTINUATION = ".\n"
"""Precedes each later chunk of a stream, so that its start is not parsed as the start of a document."""


class RestoredChunk(NamedTuple):
    """Consecutive text of a document, and its edits."""

    input_text: str
    edits: list[LetterEdit]
    first_line: int

    @property
    def text(self) -> str:
        """The restored text."""
        return apply_letter_edits(self.input_text, self.edits)

    def list_changes(self, source: str) -> list[Change]:
        """Return the changed words, labelled with `source`."""
        return list_changes(self.input_text, self.edits, source, self.first_line)


def restore_strings(restorer: Restorer, strings: list[str]) -> list[str]:
    """Apply all of a restorer's changes of marks to strings, each of which is one row.

    Unlike `corpusgen.restore`, this parses no markup and may remove the marks of the input.

    Args:
        restorer: Any restorer.
        strings: Text in any normal form.

    Returns:
        The strings, in which only the letters whose marks change are rewritten.
    """
    rows = [
        (index, row)
        for index, string in enumerate(strings)
        for row in extract_rows(string, [[Segment(0, len(string), string, SegmentKind.PROSE)]], wrapped=False)
    ]
    texts = Texts.from_strings([row.text.replace("\n", " ") for _, row in rows])
    edits: list[list[LetterEdit]] = [[] for _ in strings]
    for (index, row), output in zip(rows, project_marks(texts, restorer.restore(texts)).to_list(), strict=True):
        letters = zip(row.offsets, row.text, output, strict=True)
        edits[index] += [LetterEdit(offset, new, 1.0) for offset, old, new in letters if offset >= 0 and old != new]
    return [*map(apply_letter_edits, strings, edits, strict=True)]


def restore_document(document: str, restorer: DocumentRestorer, markup_format: MarkupFormat) -> RestoredChunk:
    """Restore a whole document of a known format."""
    restorer.policy.reset_context()
    return RestoredChunk(document, _find_edits(document, restorer, markup_format), 1)


def restore_stream(
    source: BufferedIOBase, restorer: DocumentRestorer, name: str, markup_format: MarkupFormat | None = None
) -> Iterator[RestoredChunk]:
    """Restore a UTF-8 stream. Plain text is restored incrementally, and other formats once the stream ends.

    Args:
        source: The stream.
        restorer: The model and the options.
        name: The label of the stream in error messages.
        markup_format: The format, or None to detect it from the start of the stream.

    Yields:
        Chunks that together hold the whole stream.

    Raises:
        UserError: The stream is not UTF-8, or its format cannot be restored safely.
    """
    opening = _read_opening(source, is_format_known=markup_format is not None)
    check_binary_signature(opening, name)
    blocks = _decode_blocks(opening, source, name)
    first_block = next(blocks)
    markup_format = markup_format or detect_format(first_block, name)
    if markup_format != "text":
        document = "".join(chain([first_block], blocks))
        try:
            chunk = restore_document(document, restorer, markup_format)
        except UserError as error:
            raise UserError(f"{name}: {error}") from None
        yield chunk
        return
    restorer.policy.reset_context()
    line, prefix = 1, ""
    for text in _cut_stable_chunks(chain([first_block], blocks), restorer.wrapped):
        edits = _find_edits(prefix + text, restorer, "text", len(prefix))
        yield RestoredChunk(text, [edit._replace(offset=edit.offset - len(prefix)) for edit in edits], line)
        line, prefix = line + count_line_ends(text), _CONTINUATION


def _find_edits(
    document: str, restorer: DocumentRestorer, markup_format: MarkupFormat, start: int = 0
) -> list[LetterEdit]:
    paragraphs = [paragraph for paragraph in find_paragraphs(document, markup_format) if paragraph[0].start >= start]
    if restorer.wrapped and markup_format == "text":
        paragraphs = join_wrapped_lines(document, paragraphs)
    return restorer.find_edits(document, paragraphs)


def _read_opening(source: BufferedIOBase, *, is_format_known: bool) -> bytes:
    """Read until the format can be detected, which takes one line of prose or else a whole block."""
    opening = b""
    while len(opening) < BLOCK_BYTES and (block := source.read1(BLOCK_BYTES - len(opening))):
        opening += block
        if b"\n" in block and (is_format_known or _PLAIN_FIRST_LINE.match(opening)):
            break
    return opening


def _decode_blocks(block: bytes, source: BufferedIOBase, name: str) -> Iterator[str]:
    """Yield the text of `block` and of each later read. The last item is the empty string."""
    decoder, line = codecs.getincrementaldecoder("utf-8")(), 1
    while True:
        try:
            text = decoder.decode(block, final=not block)
        except UnicodeDecodeError as error:
            if b"\0" in error.object:
                raise UserError(f"{name} is a binary file or UTF-16 text; expected UTF-8 text") from None
            line += error.object[: error.start].count(b"\n")
            raise UserError(
                f"{name}:{line}: the text is not UTF-8; convert it first, as with `iconv -f cp1250 -t utf-8`"
            ) from None
        yield text
        if not block:
            return
        line, block = line + text.count("\n"), source.read1(BLOCK_BYTES)


def _cut_stable_chunks(blocks: Iterator[str], wrapped: bool) -> Iterator[str]:
    """Regroup plain text into chunks that end outside any multi-line markup and, if `wrapped`, after a paragraph."""
    pending, prefix, retry_length = "", "", 0
    for block in blocks:
        pending += block
        if len(pending) < retry_length:
            continue
        length = find_stable_length(prefix + pending) - len(prefix)
        if wrapped and len(pending) < _MAX_PARAGRAPH_LENGTH:
            blank_line = _LAST_BLANK_LINE.match(pending, 0, max(length, 0))
            length = find_stable_length(prefix + blank_line[0]) - len(prefix) if blank_line else 0
        if length <= 0 and len(pending) > _MAX_PARAGRAPH_LENGTH and not count_line_ends(pending):
            length = _MAX_PARAGRAPH_LENGTH // 2 + find_row_boundary(pending[_MAX_PARAGRAPH_LENGTH // 2 :])
        if length > 0:
            yield pending[:length]
            pending, prefix = pending[length:], _CONTINUATION
        # Scanning a long open construct again after every read would take quadratic time.
        retry_length = 2 * len(pending) if len(pending) > BLOCK_BYTES else 0
    if pending:
        yield pending
