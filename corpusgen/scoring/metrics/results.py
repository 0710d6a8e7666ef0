"""Scores as ratios of summed counts, so that shards merge exactly and the jackknife can delete any document."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import accumulate
from typing import Any, ClassVar, Self, overload

import numpy as np
import pyarrow as pa

from corpusgen.arrays.hashing import compute_keys
from corpusgen.arrays.kernels import Keys
from corpusgen.errors import UserError, format_unknown_name_error
from corpusgen.scoring.metrics.count_kernel import Counts
from corpusgen.scoring.metrics.intervals import Difference, Interval, Ratio, compute_interval, compute_paired_difference

SCORER_VERSION = 1
"""Incremented whenever the same rows could get a different score."""


def compute_ratio(numerator: int, denominator: int) -> float | None:
    """Return `numerator / denominator`, or None if `denominator` is 0."""
    return numerator / denominator if denominator else None


@dataclass(frozen=True, slots=True)
class Metric:
    """A descriptor that reads as the ratio of two named counts of a result, or as None if the denominator is 0."""

    numerator: str
    denominator: str
    label: str
    higher_is_better: bool = True

    @overload
    def __get__(self, result: None, owner: type) -> Self: ...
    @overload
    def __get__(self, result: Result, owner: type) -> float | None: ...
    def __get__(self, result: Result | None, owner: type) -> Self | float | None:
        return self if result is None else compute_ratio(result.counts[self.numerator], result.counts[self.denominator])


@dataclass(frozen=True, slots=True, eq=False)
class DocumentCounts:
    """Counts for each document, sorted by the hash of the document id."""

    keys: Keys
    counts: Counts

    @classmethod
    def from_rows(cls, doc_ids: pa.LargeStringArray, row_counts: Counts) -> Self:
        """Sum `row_counts` over the rows that share a document id."""
        keys = compute_keys(doc_ids)
        order = np.argsort(keys, kind="stable")
        keys, starts = np.unique(keys[order], return_index=True)
        sums = np.add.reduceat(row_counts[order], starts)
        return cls(keys, _narrow_counts(sums))

    @classmethod
    def from_shards(cls, shards: Sequence[DocumentCounts], column_count: int) -> Self:
        """Merge `shards`, summing the counts of a document that occurs in several."""
        all_keys = np.concatenate([np.empty(0, dtype=np.uint64), *(shard.keys for shard in shards)])
        keys, indices = np.unique(all_keys, return_inverse=True)
        counts = np.zeros((len(keys), column_count), dtype=np.int64)
        for shard, start in zip(shards, accumulate((len(shard.keys) for shard in shards), initial=0), strict=False):
            counts[indices[start : start + len(shard.keys)]] += shard.counts
        return cls(keys, _narrow_counts(counts))


def _narrow_counts(counts: Counts) -> Counts:
    """Return `counts` in the narrowest signed integer type, since there can be as many documents as rows."""
    return counts.astype(np.min_scalar_type(-1 - counts.max(initial=0)))


@dataclass(frozen=True, repr=False)
class Result:
    """The scores of one track. Adding results with `+` or `sum` gives exactly the result of all their rows."""

    counts: dict[str, int]
    fold_cedillas: bool = False
    by_document: DocumentCounts | None = field(default=None, compare=False)

    TRACK: ClassVar[str]
    PRIMARY: ClassVar[tuple[str, str]]
    """The metric of a system's accuracy, and the metric of its unwanted changes."""
    HEADLINE: ClassVar[tuple[str, ...]]
    """The metrics that summaries and plots show, starting with `PRIMARY`."""
    COUNTS: ClassVar[tuple[str, ...]]
    """The count names. Those that a `Metric` uses come first, because only they are stored per document."""

    @classmethod
    def get_metrics(cls) -> dict[str, Metric]:
        """Return the track's metrics by name, in order of definition."""
        return {name: metric for name, metric in vars(cls).items() if isinstance(metric, Metric)}

    @classmethod
    def from_chunk_counts(
        cls, chunks: Iterable[tuple[Counts, pa.LargeStringArray | None]], fold_cedillas: bool, by_document: bool
    ) -> Self:
        """Sum the per-row counts of `chunks`, and also sum them per document id if `by_document` is true."""
        metrics = cls.get_metrics().values()
        column_count = 1 + max(cls.COUNTS.index(name) for m in metrics for name in (m.numerator, m.denominator))
        totals, shards = np.zeros(len(cls.COUNTS), dtype=np.int64), []
        for counts, doc_ids in chunks:
            totals += counts.sum(axis=0)
            if by_document:
                shards.append(DocumentCounts.from_rows(doc_ids, counts[:, :column_count]))
        documents = DocumentCounts.from_shards(shards, column_count) if by_document else None
        return cls(dict(zip(cls.COUNTS, totals.tolist(), strict=True)), fold_cedillas, documents)

    def __add__(self, other: Self) -> Self:
        if type(other) is not type(self):
            return NotImplemented
        if self.fold_cedillas != other.fold_cedillas:
            raise UserError("cannot add a result that folds cedillas to one that does not")
        if not self.rows or not other.rows:
            return self if self.rows else other
        documents = None
        if self.by_document and other.by_document:
            column_count = self.by_document.counts.shape[1]
            documents = DocumentCounts.from_shards([self.by_document, other.by_document], column_count)
        counts = {name: value + other.counts[name] for name, value in self.counts.items()}
        return replace(self, counts=counts, by_document=documents)

    def __radd__(self, other: int) -> Self:
        return self if other == 0 else NotImplemented

    def __repr__(self) -> str:
        values = ", ".join(f"{name}={getattr(self, name)}" for name in (*self.get_metrics(), "rows", "failed_rows"))
        return f"{type(self).__name__}({values})"

    @property
    def rows(self) -> int:
        """The number of rows scored."""
        return self.counts["rows"]

    @property
    def failures(self) -> dict[str, int]:
        """The number of rows whose prediction was `missing`, or `longer` or `shorter` than the input."""
        return {cause: self.counts[cause] for cause in ("missing", "longer", "shorter") if cause in self.counts}

    @property
    def failed_rows(self) -> int:
        """The number of failed rows."""
        return sum(self.failures.values())

    @property
    def document_count(self) -> int | None:
        """The number of distinct document ids, or None if the result was scored without `doc_ids`."""
        return len(self.by_document.keys) if self.by_document else None

    @property
    def signature(self) -> str:
        """The scorer settings that must be equal for two results on the same data to be comparable."""
        return f"scorer:{SCORER_VERSION}|track:{self.TRACK}|cedillas:{'folded' if self.fold_cedillas else 'strict'}"

    @cached_property
    def intervals(self) -> dict[str, Interval | None]:
        """Each metric's 95% interval: None without `doc_ids`, or if fewer than two documents contribute to it."""
        return {
            name: compute_interval(*self.get_document_ratio(name)) if self.by_document else None
            for name in self.get_metrics()
        }

    def as_dict(self) -> dict[str, Any]:
        """Return the scores as JSON values."""
        return {name: getattr(self, name) for name in (*self.get_metrics(), "rows", "failed_rows")}

    def get_document_ratio(self, metric_name: str) -> Ratio:
        """Return a metric's numerator and denominator per document. Requires `doc_ids`."""
        if self.by_document is None:
            raise UserError("a paired test needs results that were scored with doc_ids")
        if (metric := self.get_metrics().get(metric_name)) is None:
            raise UserError(format_unknown_name_error("metric", metric_name, self.get_metrics()))
        numerators, denominators = (
            self.by_document.counts[:, self.COUNTS.index(name)].astype(np.int64)
            for name in (metric.numerator, metric.denominator)
        )
        return numerators, denominators


def compare(first: Result, second: Result) -> dict[str, Difference]:
    """Test whether two systems differ on each metric, with the document as the unit.

    Args:
        first: The result of `score` or `score_normalized` for one system, scored with `doc_ids`.
        second: The result for another system on the same rows, with the same options.

    Returns:
        For each metric, `second` minus `first`, with its 95% interval and two-sided p-value.

    Raises:
        UserError: An argument is not a result, lacks `doc_ids`, or covers other rows or options than the other.
    """
    validate_comparable({"first": first, "second": second})
    return {
        name: compute_paired_difference(first.get_document_ratio(name), second.get_document_ratio(name))
        for name in first.get_metrics()
    }


def validate_comparable(results: Mapping[str, Result], same_rows: bool = True) -> None:
    """Raise `UserError` unless two results, keyed by parameter name, have equal options and documents.

    With `same_rows`, the targets of each document must also have the same length in both.
    """
    for name, result in results.items():
        if not isinstance(result, Result):
            raise UserError(f"{name} must be a result of score or score_normalized, got {type(result).__name__}")
    first, second = results.values()
    if first.signature != second.signature:
        raise UserError(f"cannot compare results scored differently: {first.signature} and {second.signature}")
    if not (left := first.by_document) or not (right := second.by_document):
        raise UserError("a paired test needs results that were scored with doc_ids")
    # The first count is the length of the target, which does not depend on the system.
    has_equal_lengths = not same_rows or np.array_equal(left.counts[:, 0], right.counts[:, 0])
    if not (np.array_equal(left.keys, right.keys) and has_equal_lengths):
        raise UserError(f"a paired test needs the same rows, and {' and '.join(results)} have different documents")
