"""`DocumentRestorer`, which restores the prose of documents and preserves every other character."""

import re
from collections import Counter
from collections.abc import Iterable
from itertools import batched, chain
from typing import NamedTuple

import numpy as np
import regex
from pydantic import ValidationError

from corpusgen.arrays.kernels import Mask
from corpusgen.arrays.offsets import expand_ranges
from corpusgen.arrays.texts import Texts
from corpusgen.errors import UserError
from corpusgen.markup.segments import Paragraph
from corpusgen.models.documents.policy import EditPolicy
from corpusgen.models.documents.rows import NOT_EDITABLE, DocumentRow, extract_rows
from corpusgen.models.guard import SpanGuard
from corpusgen.models.projection import ProjectedRestorer
from corpusgen.models.restorer import Restorer
from corpusgen.protect.protection import Protection

_ROWS_PER_BATCH = 2000
_CLUSTER = regex.compile(r".\p{M}*+")
_WORD_START, _WORD_END = regex.compile(r"(?r)[\p{L}\p{M}]{0,100}"), regex.compile(r"[\p{L}\p{M}]{0,100}")
_LINE_END = re.compile(r"\r\n?|\n")


class LetterEdit(NamedTuple):
    """The replacement of one letter of a document, together with any combining marks that follow it."""

    offset: int
    letter: str
    confidence: float
    """The confidence of the letter's word, or NaN if the restorer has no probabilities."""


class Change(NamedTuple):
    """A word that restoration changes."""

    source: str
    """The file name, or a label such as `text`."""
    line: int
    column: int
    """Lines and columns count from 1. A column counts code points."""
    before: str
    after: str
    confidence: float | None
    """The probability of the word's lowest-confidence letter, or None if the model has no probabilities."""


class DocumentRestorer:
    """Finds the edits that restore a document's marks, outside markup and frozen spans.

    Args:
        restorer: Any restorer. Only its changes of marks are used.
        wrapped: Whether to join words that are hyphenated at a line end.
        fix_marks: Whether the restorer may remove and change the marks of the input.
        min_confidence: The probability that every decision in a word must reach for the word to change.
        terms: Words and phrases to leave unchanged.

    Raises:
        UserError: `min_confidence` or `terms` is invalid.
    """

    def __init__(
        self,
        restorer: Restorer,
        *,
        wrapped: bool = False,
        fix_marks: bool = False,
        min_confidence: float = 0.0,
        terms: Iterable[str] = (),
    ) -> None:
        try:
            protections = [Protection(terms=tuple(terms))]
        except ValidationError as error:
            raise UserError(f"invalid term {error.errors()[0]['input']!r:.60}: {error.errors()[0]['msg']}") from None
        # The policy needs the innermost restorer's probabilities, and it applies the wrappers' rules itself.
        while isinstance(restorer, SpanGuard | ProjectedRestorer):
            if isinstance(restorer, SpanGuard) and restorer.protection != Protection():
                protections.append(restorer.protection)
            restorer = restorer.restorer
        self.wrapped, self._protections = wrapped, protections
        self.policy = EditPolicy(restorer, fix_marks=fix_marks, min_confidence=min_confidence)

    @property
    def failure_counts(self) -> Counter[str]:
        """The number of rows on which the restorer has failed, by reason. Such rows are unchanged."""
        return self.policy.projected.failure_counts

    def find_edits(self, document: str, paragraphs: list[Paragraph]) -> list[LetterEdit]:
        """Return the edits in `paragraphs` of `document`, sorted by offset. Successive calls continue one document."""
        rows = extract_rows(document, paragraphs, wrapped=self.wrapped)
        return sorted(chain.from_iterable(map(self._find_batch_edits, batched(rows, _ROWS_PER_BATCH, strict=False))))

    def _find_batch_edits(self, rows: tuple[DocumentRow, ...]) -> Iterable[LetterEdit]:
        lines = Texts.from_strings([row.text for row in rows])
        is_line_break = lines.codes == ord("\n")
        texts = Texts(np.where(is_line_break, np.uint32(ord(" ")), lines.codes), lines.offsets)
        offsets = np.fromiter(chain.from_iterable(row.offsets for row in rows), np.int64, len(texts.codes))
        # A phrase may continue after a line break, whereas a command line is recognized by its line breaks.
        is_frozen = self._compute_frozen_mask(texts) | (
            self._compute_frozen_mask(lines) if is_line_break.any() else False
        )
        codes, confidence = self.policy.select_edits(texts, (offsets != NOT_EDITABLE) & ~is_frozen)
        changed = np.flatnonzero(codes != texts.codes)
        letters = map(chr, codes[changed].tolist())
        return map(LetterEdit, offsets[changed].tolist(), letters, confidence[changed].tolist(), strict=True)

    def _compute_frozen_mask(self, texts: Texts) -> Mask:
        is_frozen = np.zeros(len(texts.codes), dtype=np.bool_)
        for protection in self._protections:
            spans = protection.find_spans(texts)
            is_frozen[expand_ranges(spans.start[spans.frozen], spans.end[spans.frozen])] = True
        return is_frozen


def apply_letter_edits(document: str, edits: Iterable[LetterEdit], start: int = 0, end: int | None = None) -> str:
    """Return `document[start:end]` with the sorted `edits` applied."""
    parts: list[str] = []
    for offset, letter, _ in edits:
        parts += document[start:offset], letter
        cluster = _CLUSTER.match(document, offset)
        start = cluster.end() if cluster else offset + 1
    return "".join(parts) + document[start:end]


def list_changes(document: str, edits: list[LetterEdit], source: str, first_line: int = 1) -> list[Change]:
    """Group the sorted `edits` of `document` by word, and locate each word by its line and column."""
    line_starts = np.array([0, *(match.end() for match in _LINE_END.finditer(document))])
    changes, index = [], 0
    while index < len(edits):
        first = edits[index]
        before, after = _WORD_START.match(document, 0, first.offset), _WORD_END.match(document, first.offset)
        assert before and after  # noqa: PT018  Both patterns match the empty string.
        start, end, first_index = before.start(), after.end(), index
        while index < len(edits) and edits[index].offset < end:
            index += 1
        line = int(line_starts.searchsorted(start, side="right")) - 1
        restored = apply_letter_edits(document, edits[first_index:index], start, end)
        confidence = None if np.isnan(first.confidence) else first.confidence
        column = start - int(line_starts[line]) + 1
        changes.append(Change(source, first_line + line, column, document[start:end], restored, confidence))
    return changes


def count_line_ends(text: str) -> int:
    """Return the number of LF, CRLF and CR line ends in `text`."""
    return text.count("\n") + text.count("\r") - text.count("\r\n")
