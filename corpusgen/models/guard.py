"""The span guard, which reverts a restorer's changes inside frozen spans."""

from dataclasses import replace

import numpy as np
from rapidfuzz.distance import Hamming, Levenshtein

from corpusgen.arrays.kernels import Mask
from corpusgen.arrays.texts import Texts
from corpusgen.models.projection import is_aligned, iter_unmarked_pairs
from corpusgen.models.restorer import BaseRestorer, Restorer, RestorerOutput, wrap_restorer
from corpusgen.protect.merging import is_covered
from corpusgen.protect.protection import Protection


class SpanGuard(BaseRestorer):
    """Wraps a restorer and reverts its changes inside the frozen spans detected in the input.

    Args:
        restorer: The restorer to wrap.
        protection: The span kinds, terms and patterns to freeze. None uses the defaults.
    """

    def __init__(self, restorer: Restorer, protection: Protection | None = None) -> None:
        self.restorer, self.protection = restorer, protection or Protection()
        self._wrapped = wrap_restorer(restorer)
        self.name, self.traits = self._wrapped.name, self._wrapped.traits

    def predict(self, texts: Texts) -> RestorerOutput:
        output = self._wrapped.predict(texts)
        return replace(output, texts=apply_span_guard(texts, output.texts.normalize_nfc(), self.protection))

    def close(self) -> None:
        self._wrapped.close()


def apply_span_guard(texts: Texts, restored: Texts, protection: Protection | None = None) -> Texts:
    """Revert the changes inside frozen spans.

    Args:
        texts: The input rows, in which spans are detected.
        restored: A restorer's output for `texts`. Its rows may differ from the inputs in length.
        protection: The span kinds, terms and patterns to freeze. None uses the defaults.

    Returns:
        `restored` with the input's text in every frozen span.
    """
    spans = (protection or Protection()).find_spans(texts)
    if not spans.frozen.any():
        return restored
    is_frozen = is_covered(spans.select(spans.frozen), np.arange(len(texts.codes)))
    if is_aligned(texts, restored):
        return Texts(np.where(is_frozen, texts.codes, restored.codes), texts.offsets)
    row_masks = np.split(is_frozen, texts.offsets[1:-1])
    rows = zip(texts.to_list(), restored.to_list(), iter_unmarked_pairs(texts, restored), row_masks, strict=True)
    return Texts.from_strings(
        [_guard_row(text, output, unmarked, mask) if mask.any() else output for text, output, unmarked, mask in rows]
    )


def _guard_row(text: str, output: str, unmarked_pair: tuple[str, str], is_frozen: Mask) -> str:
    # Equal length does not imply alignment: a deletion before a span and an insertion after it shift the span.
    if len(text) == len(output) and Hamming.distance(*unmarked_pair) == Levenshtein.distance(*unmarked_pair):
        return "".join(old if frozen else new for old, new, frozen in zip(text, output, is_frozen, strict=True))
    padded_mask = [False, *is_frozen, False]
    edits = Levenshtein.editops(text, output)
    for index, edit in reversed(list(enumerate(edits))):
        if padded_mask[edit.src_pos + 1] and (edit.tag != "insert" or padded_mask[edit.src_pos]):
            del edits[index]
    return edits.apply(text, output)
