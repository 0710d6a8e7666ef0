"""`TextTransform`, the base class of steps that rewrite one string at a time."""

import unicodedata
from abc import abstractmethod
from collections.abc import Iterator

import numpy as np

from corpusgen.arrays.kernels import Codes
from corpusgen.arrays.randomness import RowRandom
from corpusgen.text.apply import TransformError
from corpusgen.text.batch import Batch
from corpusgen.text.edits import Edits
from corpusgen.transforms.base import Transform
from corpusgen.transforms.rewriting import assign_inserted_targets, compute_rewrite_edits

# An unchanged run of at least this length separates two ranges, each of which includes some of it as context.
_MIN_ANCHOR_LENGTH, _CONTEXT_LENGTH = 10, 4
# Alignment is quadratic, so any unchanged run ends a range that is longer than this.
_MAX_RANGE_LENGTH = 500


class TextTransform(Transform):
    """The base class of steps that rewrite a string. A subclass implements `rewrite_text`.

    The pipeline aligns the result with the original, drops the changes that protection forbids, and derives the row's
    `target`, `edits` and `protected` columns.
    """

    @abstractmethod
    def rewrite_text(self, text: str, random: np.random.Generator) -> str:
        """Return the noisy version of one row.

        Args:
            text: The row after the preceding steps. Empty and entirely frozen rows are skipped.
            random: A generator seeded by the row, the step and the pipeline's seed. It must be the only source of
                randomness.

        Returns:
            The new text, of any length.
        """

    def propose(self, batch: Batch, random: RowRandom) -> Edits:
        texts, offsets, seeds = batch.input.to_list(), batch.input.offsets.tolist(), random.derive_keys("text").tolist()
        starts, ends, outputs = [], [], []
        for row in np.flatnonzero(batch.count_unfrozen_characters()).tolist():
            output = self.rewrite_text(texts[row], np.random.default_rng(seeds[row]))
            if not isinstance(output, str):
                raise TransformError(f"{self.name}.rewrite_text must return a string, got {type(output).__name__}")
            for start, end, replacement in _find_changed_ranges(texts[row], unicodedata.normalize("NFC", output)):
                starts.append(offsets[row] + start)
                ends.append(offsets[row] + end)
                outputs.append(replacement)
        return compute_rewrite_edits(batch, np.array(starts, dtype=np.int64), np.array(ends, dtype=np.int64), outputs)

    def assign_targets(self, before: Batch, after: Batch) -> Codes:
        return assign_inserted_targets(after)


def _find_changed_ranges(text: str, output: str) -> Iterator[tuple[int, int, str]]:
    """Yield the start, end and replacement of non-empty ranges of `text` that cover all its differences from `output`.

    RapidFuzz's bit-parallel alignment finds the long unchanged runs, so that the mark-aware quadratic alignment runs
    only between them.
    """
    from rapidfuzz.distance import Levenshtein

    if text == output:
        return
    start = output_start = 0
    for block_start, output_block_start, length in Levenshtein.editops(text, output).as_matching_blocks()[:-1]:
        if length < _MIN_ANCHOR_LENGTH and (block_start - start < _MAX_RANGE_LENGTH or length < 2):
            continue
        context = min(_CONTEXT_LENGTH, length // 2)
        if (replacement := output[output_start : output_block_start + context]) != text[start : block_start + context]:
            yield start, block_start + context, replacement
        start, output_start = block_start + length - context, output_block_start + length - context
    if text[start:] != output[output_start:]:
        yield start, len(text), output[output_start:]
