"""Selection of the text to render, and its division into lines."""

import re
from math import ceil

import numpy as np

from corpusgen.arrays.kernels import Mask, Positions
from corpusgen.text.batch import Batch
from corpusgen.text.permissions import IMMUTABLE

MAX_LINE_LENGTH = 160

# The engine outputs any gap as one space, so consecutive spaces end the line and are left unchanged.
_RENDERABLE_RUN = re.compile("[^\0 ]+(?: [^\0 ]+)*")


def find_line_spans(batch: Batch, is_renderable: Mask) -> tuple[Positions, Positions]:
    """Return the start and end of each line: a run of renderable, unfrozen characters with no space at either end."""
    codes = np.where(is_renderable & (batch.edit_permissions & IMMUTABLE == 0), batch.input.codes, np.uint32(0))
    text, offsets = str(codes.data, "utf-32-le"), batch.input.offsets.tolist()
    spans = [
        span
        for row in range(len(batch))
        for match in _RENDERABLE_RUN.finditer(text, offsets[row], offsets[row + 1])
        for span in _wrap_run(text, *match.span())
    ]
    start, end = np.array(spans, dtype=np.int64).reshape(-1, 2).T
    return start.copy(), end.copy()


def _wrap_run(text: str, start: int, end: int) -> list[tuple[int, int]]:
    """Split `text[start:end]` into lines of approximately equal length, at spaces where possible."""
    lines = []
    while end - start > MAX_LINE_LENGTH:
        target_length = ceil((end - start) / ceil((end - start) / MAX_LINE_LENGTH))
        space = text.rfind(" ", start + 1, start + target_length + 1)
        lines.append((start, space if space > 0 else start + target_length))
        start = space + 1 if space > 0 else start + target_length
    return [*lines, (start, end)]
