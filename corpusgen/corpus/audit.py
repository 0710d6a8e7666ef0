"""A quality report on a source, from the same readers and quality filter as a build."""

from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

from pydantic import BaseModel, ConfigDict, ValidationError

from corpusgen.corpus.config import CorpusConfig
from corpusgen.corpus.dropped_rows import format_no_rows_error, iterate_dropped_rows, write_dropped_rows
from corpusgen.corpus.row_status import RowStatusTable
from corpusgen.corpus.statistics import compute_statistics
from corpusgen.deduplication.near_duplicates import find_near_duplicates
from corpusgen.errors import UserError
from corpusgen.executors.base import TaskExecutor
from corpusgen.executors.factory import create_executor
from corpusgen.filters.drop_reasons import DropReason
from corpusgen.readers.source import Source

_EXAMPLES_PER_REASON = 3
_MAX_EXAMPLE_LENGTH = 160

type Spelling = Literal["modern", "old", "mixed", "unknown"]


class AuditReport(BaseModel):
    """The result of `audit`."""

    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True)

    rows: int
    characters: int
    passed_rows: int
    """The number of rows that pass the quality filter, including duplicates."""
    passed_characters: int
    marks_per_100_letters: float | None
    """The number of marked letters per 100 letters. Edited modern prose has between 5 and 7."""
    cedilla_share: float | None
    """The fraction of ş and ţ among ş, ţ, ș and ț in the source."""
    old_spelling_share: float | None
    """The fraction of words in the pre-1993 spelling, among those and the words with â."""
    spelling: Spelling
    duplicates: int
    """The number of rows that pass the quality filter and repeat another row."""
    near_duplicates: int
    """The number of other rows that are similar to an earlier one. A build drops only those that cross splits."""
    drops: dict[str, int]
    """The number of rows that a build would drop before splitting, by reason."""
    examples: dict[str, list[str]]
    """Up to three dropped rows for each reason."""


def audit(
    source: str | Path | Source,
    *,
    limit: int | None = None,
    workers: int | None = None,
    dropped_path: str | Path | None = None,
) -> AuditReport:
    """Measure the quality of a source, and report what a build would drop from it.

    Args:
        source: A file, directory, glob or URL, or a `Source` with reader options.
        limit: Stop reading after this many rows have passed the quality filter. None reads everything.
        workers: The number of worker processes. None uses one per core.
        dropped_path: A new file to write the dropped rows to, as JSON Lines.

    Returns:
        Counts of marks, spelling conventions, duplicates and dropped rows, with examples.

    Raises:
        UserError: An argument is invalid, `dropped_path` exists, or the source is empty or cannot be read.
    """
    dropped_path = None if dropped_path is None else Path(dropped_path)
    if dropped_path and dropped_path.exists():
        raise UserError(f"{dropped_path}: the file exists; the dropped rows need a new file")
    try:
        config = CorpusConfig.model_validate({"sources": [source], "limit": limit})
    except ValidationError as error:
        details = error.errors()[0]
        name = "limit" if details["loc"][0] == "limit" else "source"
        raise UserError(f"invalid {name} {details['input']!r}: {details['msg']}") from None
    with TemporaryDirectory(prefix="corpusgen-") as directory, create_executor(workers) as executor:
        return audit_corpus(config, Path(directory), executor, dropped_path)


def audit_corpus(
    config: CorpusConfig, temporary_directory: Path, executor: TaskExecutor, dropped_path: Path | None = None
) -> AuditReport:
    """Audit the sources of `config` on `executor`, and write the dropped rows to `dropped_path` if it is set."""
    row_status = RowStatusTable.from_sources(config, temporary_directory, executor, count_characters=True)
    if not len(row_status.drop_reasons):
        raise UserError(format_no_rows_error(row_status))
    drops = compute_statistics(row_status).drops
    is_distinct = row_status.drop_reasons == DropReason.KEPT
    duplicate_count = drops.get(DropReason.DUPLICATE.label, 0)
    files = row_status.list_trigram_files()
    near_duplicates, _ = find_near_duplicates(files, executor, temporary_directory, across_levels=False)

    examples: dict[str, list[str]] = defaultdict(list)
    for row in iterate_dropped_rows(row_status):
        texts = examples[row["reason"]]
        if len(texts) < _EXAMPLES_PER_REASON and (text := row["text"][:_MAX_EXAMPLE_LENGTH]) not in texts:
            texts.append(text)
    if dropped_path:
        write_dropped_rows(row_status, dropped_path)

    counts = row_status.corpus_counts
    old_spelling_fraction = _divide_counts(counts["old"], counts["old"] + counts["modern"])
    return AuditReport(
        rows=len(is_distinct),
        characters=counts["characters"],
        passed_rows=int(is_distinct.sum()) + duplicate_count,
        passed_characters=counts["passed_characters"],
        marks_per_100_letters=_divide_counts(100 * counts["marks"], counts["letters"]),
        cedilla_share=_divide_counts(counts["cedillas"], counts["cedillas"] + counts["commas"]),
        old_spelling_share=old_spelling_fraction,
        spelling=_classify_spelling(old_spelling_fraction),
        duplicates=duplicate_count,
        near_duplicates=len(near_duplicates),
        drops=drops,
        examples={reason: examples[reason] for reason in drops if reason in examples},
    )


def _classify_spelling(old_spelling_fraction: float | None) -> Spelling:
    if old_spelling_fraction is None:
        return "unknown"
    if old_spelling_fraction < 0.1:
        return "modern"
    return "old" if old_spelling_fraction > 0.7 else "mixed"


def _divide_counts(numerator: int, denominator: int) -> float | None:
    return numerator / denominator if denominator else None
