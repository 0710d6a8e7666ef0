"""Notes on the differences between a prepared corpus and its recipe."""

from collections.abc import Iterator

import numpy as np

from corpusgen.corpus.config import CorpusConfig
from corpusgen.corpus.row_status import RowStatusTable
from corpusgen.corpus.splits import SPLITS
from corpusgen.corpus.statistics import CorpusStatistics
from corpusgen.filters.drop_reasons import DropReason

_MAX_ABSOLUTE_ERROR, _MAX_RELATIVE_ERROR = 0.03, 0.5


def format_notes(config: CorpusConfig, row_status: RowStatusTable, statistics: CorpusStatistics) -> list[str]:
    """Return a sentence for each source without rows, and for each cause of a deviation in split size."""
    return [*_format_source_notes(config, statistics), *_format_split_notes(config, row_status, statistics)]


def _format_source_notes(config: CorpusConfig, statistics: CorpusStatistics) -> Iterator[str]:
    for source in statistics.sources:
        if source.rows:
            continue
        if source.drops:
            cause = f"all were dropped ({', '.join(f'{count:,} {reason}' for reason, count in source.drops.items())})"
        elif config.limit and config.limit < len(statistics.sources):
            cause = f"the limit of {config.limit} is less than the number of sources"
        else:
            cause = "it has no text"
        yield f"The source {source.name} gave no rows: {cause}."


def _format_split_notes(
    config: CorpusConfig, row_status: RowStatusTable, statistics: CorpusStatistics
) -> Iterator[str]:
    leak_splits = row_status.splits[row_status.drop_reasons == DropReason.NEAR_DUPLICATE]
    leak_counts = dict(zip(SPLITS, np.bincount(leak_splits, minlength=len(SPLITS)).tolist(), strict=True))
    row_count, sizes = sum(statistics.splits.values()), row_status.document_sizes
    deviations: dict[str, list[str]] = {}
    for split, fraction in config.splits.items():
        count = statistics.splits.get(split, 0)
        if _is_close(count / row_count, fraction):
            continue
        assigned_count = count + leak_counts[split]
        if assigned_count and (not count or _is_close(assigned_count / sizes.sum(), fraction)):
            dropped = " and ".join(
                f"{leak_count:,} from {name}" for name, leak_count in leak_counts.items() if leak_count
            )
            cause = f"rows with a near-duplicate in a later split were dropped, {dropped}"
        elif len(sizes) < len(config.splits):
            cause = f"the sources have too few documents ({len(sizes)}), and a document is never divided"
        else:
            cause = (
                f"a document is never divided, and the largest of the {len(sizes):,} documents has "
                f"{sizes.max() / sizes.sum():.1%} of the rows"
            )
        size = f"has {count / row_count:.1%} of the rows instead of {fraction:.1%}" if count else "got no rows"
        deviations.setdefault(cause, []).append(f"{split} split {size}")
    for cause, phrases in deviations.items():
        yield f"The {', and the '.join(phrases)}: {cause}."


def _is_close(actual: float, requested: float) -> bool:
    return abs(actual - requested) <= min(_MAX_ABSOLUTE_ERROR, _MAX_RELATIVE_ERROR * requested)
