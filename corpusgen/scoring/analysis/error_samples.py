"""A deterministic, evenly distributed sample of a system's errors, each with its context."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import groupby, zip_longest

import numpy as np
import pyarrow as pa
from rapidfuzz.distance import Levenshtein

from corpusgen.arrays.kernels import Mask, Positions
from corpusgen.scoring.analysis.breakdowns import classify_failure
from corpusgen.scoring.analysis.positions import PositionMasks
from corpusgen.scoring.metrics.chunks import ScoringChunk

KINDS = {
    "span": "Span violation",
    "edit": "Unwanted edit",
    "mark": "Wrong mark",
    "failed": "Failed row",
    "differs": "Differs from the clean text",
}
"""The label of each kind of error. A character with several kinds is labelled with the first."""

_SAMPLES_PER_KIND = 100
_WINDOW_LENGTH = 200
_MAX_ALIGNED_LENGTH = 20_000

type Window = slice[int, int, None]
type Segments = tuple[tuple[str, str], ...]
"""Runs of text, each with its kind of error or an empty string."""


@dataclass(frozen=True, slots=True)
class ErrorSample:
    """A row with an error or, for a long row, the window around the error."""

    row_index: int
    id: str | None
    kinds: tuple[str, ...]
    input: str
    target: Segments
    prediction: Segments
    cause: str = ""
    """The reason why the row failed, if it did."""


class ErrorSampler:
    """Samples errors chunk by chunk. A row's priority depends only on its index, so it is equal for every system."""

    def __init__(self) -> None:
        self.row_counts = dict.fromkeys(KINDS, 0)
        """The number of rows with each kind of error."""
        self._ranked_samples: dict[str, list[tuple[int, ErrorSample]]] = {kind: [] for kind in KINDS}

    def add_restore_chunk(self, rows: pa.Table, masks: PositionMasks) -> None:
        """Sample the errors of a restore-track chunk, whose gold rows are `rows`."""
        chunk, is_wrong = masks.chunk_counts.chunk, masks.is_wrong & masks.is_aligned
        kind_masks = {
            "span": masks.is_span_violation,
            "edit": is_wrong & ~masks.is_candidate,
            "mark": is_wrong & masks.is_candidate,
        }
        for kind, mask in kind_masks.items():
            row_indices = np.unique(masks.target.find_rows(np.flatnonzero(mask)))
            self._sample_rows(kind, chunk, row_indices, partial(_build_aligned_sample, rows, masks, kind_masks, kind))
        build_sample = partial(_build_diff_sample, rows, chunk, "failed")
        self._sample_rows("failed", chunk, np.flatnonzero(masks.is_failed_row), build_sample)

    def add_normalize_chunk(self, rows: pa.Table, chunk: ScoringChunk, has_error: Mask) -> None:
        """Sample the rows of a normalize-track chunk where `has_error` is true."""
        build_sample = partial(_build_diff_sample, rows, chunk.normalize_nfc(), "differs")
        self._sample_rows("differs", chunk, np.flatnonzero(has_error), build_sample)

    def get_samples(self) -> list[ErrorSample]:
        """Return the samples with the kinds interleaved, so that a prefix of the list covers every kind."""
        interleaved = zip_longest(*self._ranked_samples.values())
        return list(dict.fromkeys(entry[1] for entries in interleaved for entry in entries if entry))

    def _sample_rows(
        self, kind: str, chunk: ScoringChunk, row_indices: Positions, build_sample: Callable[[int], ErrorSample]
    ) -> None:
        self.row_counts[kind] += len(row_indices)
        samples = self._ranked_samples[kind]
        # Multiples of the golden ratio are a low-discrepancy sequence, so the lowest ranks cover the split evenly.
        ranks = (row_indices + chunk.first_row + 1).astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
        for index in np.argsort(ranks)[:_SAMPLES_PER_KIND].tolist():
            if len(samples) < _SAMPLES_PER_KIND or ranks[index] < samples[_SAMPLES_PER_KIND - 1][0]:
                samples.append((int(ranks[index]), build_sample(int(row_indices[index]))))
                samples.sort(key=lambda entry: entry[0])
        del samples[_SAMPLES_PER_KIND:]


def _build_aligned_sample(
    rows: pa.Table, masks: PositionMasks, kind_masks: Mapping[str, Mask], kind: str, row_index: int
) -> ErrorSample:
    """Build the sample of a row whose prediction is as long as its target, around its first error of `kind`."""
    row = slice(*masks.target.offsets[row_index : row_index + 2].tolist())
    window = _center_window(int(kind_masks[kind][row].argmax()), row.stop - row.start)
    window_masks = {name: mask[row][window] for name, mask in kind_masks.items()}
    labels = np.select(list(window_masks.values()), list(window_masks), "").tolist()
    return ErrorSample(
        masks.chunk_counts.chunk.first_row + row_index,
        _get_row_id(rows, row_index),
        tuple(name for name, mask in window_masks.items() if mask.any()),
        _truncate_text(masks.input[row_index], window),
        _split_segments(masks.target[row_index], window, labels),
        _split_segments(masks.prediction[row_index], window, labels),
    )


def _build_diff_sample(rows: pa.Table, chunk: ScoringChunk, kind: str, row_index: int) -> ErrorSample:
    """Build the sample of a row whose prediction may have any length, from its Levenshtein alignment."""
    input, target, prediction = (c[row_index].as_py() for c in (chunk.inputs, chunk.targets, chunk.predictions))
    cause = classify_failure(input, prediction) if kind == "failed" or prediction is None else ""
    texts = target[:_MAX_ALIGNED_LENGTH], (prediction or "")[:_MAX_ALIGNED_LENGTH]
    labels = [[""] * len(text) for text in texts]
    changes = [opcode for opcode in Levenshtein.opcodes(*texts).as_list() if opcode[0] != "equal"]
    for _, *bounds in changes:
        for text_labels, start, end in zip(labels, bounds[::2], bounds[1::2], strict=True):
            text_labels[start:end] = [kind] * (end - start)
    # An insertion or a deletion fails a row, so the window of a failed row is centered on the first one.
    anchors = (change for change in changes if kind == "differs" or change[0] != "replace")
    _, target_position, _, prediction_position, _ = next(anchors, ("", 0, 0, 0, 0))
    target_window = _center_window(target_position, len(texts[0]))
    prediction_window = _center_window(prediction_position, len(texts[1]))
    return ErrorSample(
        chunk.first_row + row_index,
        _get_row_id(rows, row_index),
        (kind,),
        _truncate_text(input, _center_window(target_position, len(input))),
        _split_segments(target, target_window, labels[0][target_window]),
        _split_segments(prediction or "", prediction_window, labels[1][prediction_window]),
        cause,
    )


def _get_row_id(rows: pa.Table, row_index: int) -> str | None:
    return rows["id"][row_index].as_py()[:64] if "id" in rows.column_names else None


def _center_window(position: int, text_length: int) -> Window:
    start = max(0, min(position - _WINDOW_LENGTH // 2, text_length - _WINDOW_LENGTH))
    return slice(start, min(text_length, start + _WINDOW_LENGTH))


def _truncate_text(text: str, window: Window) -> str:
    return "…" * (window.start > 0) + text[window] + "…" * (window.stop < len(text))


def _split_segments(text: str, window: Window, labels: Sequence[str]) -> Segments:
    padded_labels = [""] * (window.start > 0) + [*labels]
    characters = zip_longest(_truncate_text(text, window), padded_labels, fillvalue="")
    return tuple(("".join(c for c, _ in run), kind) for kind, run in groupby(characters, lambda pair: pair[1]))
