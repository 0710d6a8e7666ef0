"""Row counts per source, for the manifest and the dataset card."""

from collections import Counter

import numpy as np
from pydantic import BaseModel, ConfigDict

from corpusgen.corpus.row_status import RowStatusTable
from corpusgen.corpus.splits import SPLITS
from corpusgen.filters.drop_reasons import DropReason


class SourceStatistics(BaseModel):
    """The provenance and row counts of one source."""

    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True)

    name: str
    """The value of the `source` column."""
    license: str | None = None
    credit: str | None = None
    digest: str
    """The SHA-256 of the records that were read."""
    rows: int
    """The number of retained rows."""
    drops: dict[str, int] = {}
    """The number of dropped rows, by reason."""
    skipped_files: int = 0
    """The number of files of unknown format in the source's directory."""


class CorpusStatistics(BaseModel):
    """The row counts of all sources."""

    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True)

    sources: list[SourceStatistics]
    drops: dict[str, int] = {}
    """The number of dropped rows in all sources, by reason."""
    splits: dict[str, int] = {}
    """The number of rows in each split that is not empty."""


def compute_statistics(row_status: RowStatusTable) -> CorpusStatistics:
    """Count the retained and dropped rows of each source in `row_status`."""
    source_counts = [counts.copy() for counts in row_status.skipped_record_counts]
    for chunk in row_status.chunks:
        histogram = np.bincount(row_status.drop_reasons[chunk.rows]).tolist()
        source_counts[chunk.source_index].update(dict(zip(DropReason, histogram, strict=False)))
    sources = [
        SourceStatistics(
            name=source.name,
            license=source.source.license,
            credit=source.source.credit,
            digest=digest,
            rows=counts[DropReason.KEPT],
            drops=_label_drop_counts(counts),
            skipped_files=len(source.skipped_files),
        )
        for source, digest, counts in zip(row_status.sources, row_status.digests, source_counts, strict=True)
    ]
    sizes = np.bincount(row_status.splits[row_status.drop_reasons == DropReason.KEPT], minlength=len(SPLITS)).tolist()
    splits = {split: size for split, size in zip(SPLITS, sizes, strict=True) if size}
    return CorpusStatistics(sources=sources, drops=_label_drop_counts(sum(source_counts, Counter())), splits=splits)


def _label_drop_counts(counts: Counter[DropReason]) -> dict[str, int]:
    return {reason.label: counts[reason] for reason in DropReason if reason and counts[reason]}
