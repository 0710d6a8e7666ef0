"""Per-position masks of a scored chunk, from which the breakdowns and error samples are computed."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpusgen.arrays.kernels import Mask, Positions
from corpusgen.arrays.offsets import expand_ranges
from corpusgen.arrays.texts import Texts
from corpusgen.arrays.words import find_word_spans
from corpusgen.romanian.letters import BASE, COMMA_BELOW
from corpusgen.scoring.metrics.counts import ChunkCounts


@dataclass(frozen=True, eq=False)
class PositionMasks:
    """Three texts with equal offsets. A failed row is wrong at every position, and has its input as its prediction."""

    chunk_counts: ChunkCounts
    input: Texts
    target: Texts
    prediction: Texts
    is_failed_row: Mask
    is_wrong: Mask

    @classmethod
    def from_counts(cls, chunk_counts: ChunkCounts, fold_cedillas: bool) -> Self:
        """Decode the chunk of `chunk_counts` and compare its predictions with its targets."""
        chunk = chunk_counts.chunk
        is_failed = np.any([chunk_counts.get_column(name) for name in ("missing", "longer", "shorter")], axis=0)
        aligned = pc.if_else(pa.array(is_failed), chunk.inputs, chunk.predictions)
        input, target, prediction = map(Texts.from_arrow, (chunk.inputs, chunk.targets, aligned))
        is_wrong = prediction.codes != target.codes
        if fold_cedillas:
            is_wrong &= COMMA_BELOW[prediction.codes] != target.codes
        return cls(chunk_counts, input, target, prediction, is_failed, is_wrong | np.repeat(is_failed, target.lengths))

    @cached_property
    def is_candidate(self) -> Mask:
        """Whether each position of the input is a form of a, i, s or t."""
        return np.asarray(BASE.take(self.input.codes) > 0)

    @cached_property
    def is_aligned(self) -> Mask:
        """Whether each position is in a row that did not fail."""
        return np.repeat(~self.is_failed_row, self.target.lengths)

    @cached_property
    def word_spans(self) -> tuple[Positions, Positions]:
        """The start and end position of each word of the target."""
        return find_word_spans(self.target)

    @cached_property
    def is_span_violation(self) -> Mask:
        """Whether each position is protected and its prediction differs from both the input and the target."""
        spans, is_violated = self.chunk_counts.chunk.spans, self.chunk_counts.violated
        row_starts = self.target.offsets[spans.row_indices]
        in_span = np.zeros(len(self.is_wrong), dtype=np.bool_)
        in_span[expand_ranges((row_starts + spans.start)[is_violated], (row_starts + spans.end)[is_violated])] = True
        return np.asarray(in_span & self.is_wrong & (self.prediction.codes != self.input.codes))

    def count_per_word(self, mask: Mask) -> Positions:
        """Return the number of positions in each word where `mask` is true."""
        prefix_sums = np.zeros(len(mask) + 1, dtype=np.int64)
        np.cumsum(mask, out=prefix_sums[1:])
        return np.asarray(prefix_sums[self.word_spans[1]] - prefix_sums[self.word_spans[0]])
