"""Checking a stored dataset against its manifest, the row invariants and split leakage, in bounded memory."""

import hashlib
import os
import re
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from corpusgen.arrays.offsets import mark_group_starts
from corpusgen.arrays.texts import Texts
from corpusgen.corpus.splits import SPLITS
from corpusgen.dataset.card_header import has_conflicting_defaults, validate_card_header
from corpusgen.dataset.content_digest import ContentHasher
from corpusgen.dataset.loading import DatasetLocation, StoredDataset, open_dataset
from corpusgen.dataset.manifest import CARD_FILENAME, CorruptDatasetError, Manifest, Shard
from corpusgen.dataset.named_benchmarks import find_benchmark_label
from corpusgen.dataset.shards import read_shard, verify_shard_checksum
from corpusgen.deduplication.leaks import find_split_leaks
from corpusgen.deduplication.partitioned import PartitionedDuplicateFinder, RowHashes, compute_row_hashes
from corpusgen.errors import UserError
from corpusgen.executors.base import TaskExecutor
from corpusgen.executors.factory import create_executor
from corpusgen.executors.local import SerialExecutor
from corpusgen.text.invariants import find_row_violations

_SHARED_COLUMNS = ("id", "doc_id", "source", "clean")
"""The columns that are equal in every config."""
_DUPLICATE_PHRASES = {
    "id": "has the id of",
    "doc_id": "is from the document of",
    "clean": "has the clean text of",
}
_LEAK_BATCH_ROWS = 8192
_SHARD_PATH_PATTERN = re.compile(rf"[^/]+/({'|'.join(SPLITS)})-.*\.parquet")


class InvalidDatasetError(UserError):
    """A dataset does not pass `verify`. `violations` holds the messages."""

    def __init__(self, location: str, violations: Sequence[str]) -> None:
        super().__init__(f"{location} does not pass verify: {'; '.join(violations)}")
        self.violations = violations


@dataclass(frozen=True)
class VerificationReport:
    """The result of `verify`."""

    location: str
    violations: list[str]
    """One message for each kind of violation in each file."""
    manifest: Manifest | None = field(repr=False)
    """The dataset's manifest, or None if it is corrupt."""

    @property
    def is_valid(self) -> bool:
        """Whether the dataset passed every check."""
        return not self.violations

    @property
    def digest(self) -> str | None:
        """The SHA-256 over the checksums of all shards, or None if the dataset is invalid."""
        return self.manifest.digest if self.manifest and self.is_valid else None

    @property
    def benchmark_configs(self) -> dict[str, list[str]]:
        """The configs whose rows are those of a built-in benchmark, by its label, such as `standard-1`."""
        configs_by_label: dict[str, list[str]] = {}
        for name, entry in self.manifest.configs.items() if self.manifest and self.is_valid else ():
            labels = {find_benchmark_label(name, split, digest) for split, digest in entry.digests.items()}
            if len(labels) == 1 and (label := labels.pop()):
                configs_by_label.setdefault(label, []).append(name)
        return configs_by_label


def verify(dataset: DatasetLocation, *, revision: str | None = None, workers: int | None = None) -> VerificationReport:
    """Check a dataset's checksums, rows and splits.

    Args:
        dataset: A directory or a Hub id.
        revision: A branch, tag or commit on the Hub.
        workers: The number of processes. None uses every available core.

    Returns:
        A report that lists every violation. An invalid dataset does not raise an error.

    Raises:
        UserError: `dataset` is not a corpusgen dataset, or has a newer format version.
    """
    try:
        stored = open_dataset(dataset, revision)
    except CorruptDatasetError as error:
        return VerificationReport(os.fspath(dataset), [str(error)], None)
    with create_executor(workers) as executor:
        return VerificationReport(stored.location, find_violations(stored, executor), stored.manifest)


def find_violations(dataset: StoredDataset, executor: TaskExecutor | None = None) -> list[str]:
    """Run every check on an opened dataset.

    Args:
        dataset: The dataset to check.
        executor: Runs the tasks. None runs them in this process.

    Returns:
        One message for each kind of violation in each file. The list is empty if the dataset is valid.
    """
    violations, digests = inspect_dataset(dataset, executor or SerialExecutor())
    if dataset.manifest.format_version > 1:
        violations += [
            f"the {split} rows of {config} do not match their digest in the manifest"
            for config, split_digests in digests.items()
            for split, digest in split_digests.items()
            if dataset.manifest.configs[config].digests.get(split) != digest
        ]
    return violations


def inspect_dataset(
    dataset: StoredDataset, executor: TaskExecutor, temporary_directory: Path | None = None
) -> tuple[list[str], dict[str, dict[str, str]]]:
    """Check the files, rows and splits of a dataset, and compute its content digests in the same pass.

    Args:
        dataset: The dataset to check.
        executor: Runs the tasks.
        temporary_directory: A directory that every worker can access. None uses the system's.

    Returns:
        The violations, and the content digest of each config and split that has only valid rows.
    """
    violations = list(_find_file_violations(dataset))
    first_config = dataset.manifest.configs[dataset.configs[0]]
    tasks = list(_create_shard_tasks(dataset))
    reports = executor.map(_inspect_shard, tasks, description="Verifying")
    hashers: dict[tuple[str, str], ContentHasher | None] = {}
    column_digests: dict[str, dict[str, bytes]] = {}
    with TemporaryDirectory(prefix="corpusgen-", dir=temporary_directory) as directory:
        row_count = sum(first_config.row_counts.values())
        finders = {
            column: PartitionedDuplicateFinder(Path(directory, column), row_count) for column in _DUPLICATE_PHRASES
        }
        for report, task in zip(reports, tasks, strict=True):
            violations += report.violations
            if report.column_digests is not None:
                column_digests[task.shard.path] = report.column_digests
            for column, row_hashes in report.row_hashes:
                finders[column].add_hashes(row_hashes)
            hasher = hashers.setdefault((task.config, task.shard.split), ContentHasher())
            if hasher and report.content_hasher:
                hasher.merge(report.content_hasher)
            else:
                hashers[task.config, task.shard.split] = None
        violations += _find_config_violations(dataset, column_digests)
        if any(shard.path not in column_digests for shard in first_config.shards):
            return [*violations, "the leakage check was skipped, because some rows are unreadable"], {}
        for column, finder in finders.items():
            violations += _find_duplicate_violations(column, finder, first_config.row_counts, executor)
            shutil.rmtree(Path(directory, column))
        violations += _find_near_duplicate_violations(dataset, executor, Path(directory))
    executor.release_workers()
    digests: dict[str, dict[str, str]] = {}
    for (config, split), hasher in hashers.items():
        if hasher:
            digests.setdefault(config, {})[split] = hasher.compute_digest()
    return violations, digests


@dataclass(frozen=True)
class _ShardTask:
    path: Path
    shard: Shard
    is_checksum_verified: bool
    config: str
    format_version: int
    split_row_index: int
    """The index of the shard's first row within its split."""
    config_row_index: int | None
    """The index of the shard's first row within its config, or None if its rows are not searched for duplicates."""
    compared_columns: tuple[str, ...]


@dataclass
class _ShardReport:
    violations: list[str] = field(default_factory=list)
    column_digests: dict[str, bytes] | None = None
    """A digest of each shared column, or None if some rows are unreadable."""
    content_hasher: ContentHasher | None = None
    """The content hasher of the shard's rows, or None if some rows are invalid."""
    row_hashes: list[tuple[str, RowHashes]] = field(default_factory=list)


def _create_shard_tasks(dataset: StoredDataset) -> Iterator[_ShardTask]:
    compared_columns = _SHARED_COLUMNS if len(dataset.configs) > 1 else ()
    for config, entry in dataset.manifest.configs.items():
        config_row_index = 0
        for shards in entry.shards_by_split.values():
            split_row_index = 0
            for shard in shards:
                yield _ShardTask(
                    dataset.fetch_file(shard.path),
                    shard,
                    shard.path in dataset.verified_paths,
                    config,
                    dataset.manifest.format_version,
                    split_row_index,
                    # All configs must agree on the columns that can leak, so only the first is searched.
                    config_row_index if config == dataset.configs[0] else None,
                    compared_columns,
                )
                split_row_index += shard.rows
                config_row_index += shard.rows


def _inspect_shard(task: _ShardTask) -> _ShardReport:
    report, row_count, is_readable = _ShardReport(), 0, True
    first_index_and_count_by_rule: dict[str, tuple[int, int]] = {}
    content_hasher = ContentHasher(task.split_row_index)
    hashers = {column: (hashlib.sha256(), hashlib.sha256()) for column in task.compared_columns}
    try:
        if not task.is_checksum_verified:
            verify_shard_checksum(task.path, task.shard)
        for table in read_shard(task.path, task.shard, task.format_version):
            for violation in find_row_violations(table):
                index, count = first_index_and_count_by_rule.get(violation.message, (row_count + violation.row, 0))
                first_index_and_count_by_rule[violation.message] = index, count + 1
            if not first_index_and_count_by_rule:
                content_hasher.add_rows(table)
            is_readable &= not any(table[column].null_count for column in _SHARED_COLUMNS)
            if is_readable:
                for column, (length_hasher, text_hasher) in hashers.items():
                    length_hasher.update(pc.binary_length(table[column]).to_numpy().tobytes())
                    text_hasher.update(_concatenate_strings(table[column]))
                if task.config_row_index is not None:
                    report.row_hashes += _hash_leak_columns(table, task.config_row_index + row_count)
            row_count += len(table)
    except CorruptDatasetError as error:
        return _ShardReport([str(error)])
    report.violations = [
        f"{task.shard.path}, row {index}: {rule}{_format_count_suffix(count)}"
        for rule, (index, count) in first_index_and_count_by_rule.items()
    ]
    report.content_hasher = None if report.violations else content_hasher
    if is_readable:
        report.column_digests = {
            column: b"".join(hasher.digest() for hasher in pair) for column, pair in hashers.items()
        }
    return report


def _hash_leak_columns(table: pa.Table, first_row_index: int) -> Iterator[tuple[str, RowHashes]]:
    for column in _DUPLICATE_PHRASES:
        hashes = compute_row_hashes(table[column], first_row_index)
        if column == "doc_id":  # A document may repeat within a split, so one row represents each run of its rows.
            hashes = hashes[mark_group_starts(hashes[:, 0]) | mark_group_starts(hashes[:, 1])]
        yield column, hashes


def _concatenate_strings(column: pa.ChunkedArray) -> pa.Buffer:
    strings = column.combine_chunks()
    return pc.binary_join(pa.ListArray.from_arrays([0, len(strings)], strings), "")[0].as_buffer()


def _format_count_suffix(count: int) -> str:
    return f" ({count:,} such rows)" if count > 1 else ""


def _find_file_violations(dataset: StoredDataset) -> Iterator[str]:
    try:
        validate_card_header(dataset.fetch_file(CARD_FILENAME), dataset.manifest)
    except CorruptDatasetError as error:
        yield str(error)
    if has_conflicting_defaults(dataset.manifest):
        yield 'the config "default" is not the first, so load_dataset rejects the card; build the dataset again'
    shard_paths = set(filter(_SHARD_PATH_PATTERN.fullmatch, dataset.list_files()))
    for path in sorted(shard_paths - set(dataset.manifest.file_paths)):
        yield f"{path} is named like a shard, but the manifest does not list it"


def _find_config_violations(dataset: StoredDataset, column_digests: dict[str, dict[str, bytes]]) -> Iterator[str]:
    (first_name, first_config), *other_configs = dataset.manifest.configs.items()
    first_layout = [(shard.split, shard.rows) for shard in first_config.shards]
    for name, config in other_configs:
        if [(shard.split, shard.rows) for shard in config.shards] != first_layout:
            yield f"the configs {first_name} and {name} differ in their splits, or in the row counts of their shards"
            continue
        for left, right in zip(first_config.shards, config.shards, strict=True):
            if left.path in column_digests and right.path in column_digests:
                left_digests, right_digests = column_digests[left.path], column_digests[right.path]
                if columns := [column for column in left_digests if left_digests[column] != right_digests[column]]:
                    yield f"{right.path} and {left.path} differ in the values or the order of {', '.join(columns)}"


def _find_duplicate_violations(
    column: str, finder: PartitionedDuplicateFinder, row_counts: dict[str, int], executor: TaskExecutor
) -> Iterator[str]:
    split_offsets = np.cumsum([0, *row_counts.values()])

    def find_split_indices(row_indices: np.ndarray) -> np.ndarray:
        return np.searchsorted(split_offsets, row_indices, side="right") - 1

    examples, count = [], 0
    for later, earlier in finder.find_duplicate_pairs(executor):
        invalid = np.flatnonzero((column == "id") | (find_split_indices(later) != find_split_indices(earlier)))
        count += len(invalid)
        if len(invalid):
            first = invalid[later[invalid].argmin()]
            examples.append((later[first], earlier[first]))
    if examples:
        row_indices = np.array(min(examples))
        later_row, earlier_row = (
            f"{list(row_counts)[split_index]} row {row_index - split_offsets[split_index]}"
            for row_index, split_index in zip(row_indices, find_split_indices(row_indices), strict=True)
        )
        yield f"{later_row} {_DUPLICATE_PHRASES[column]} {earlier_row}{_format_count_suffix(count)}"


def _find_near_duplicate_violations(dataset: StoredDataset, executor: TaskExecutor, directory: Path) -> Iterator[str]:
    config = dataset.manifest.configs[dataset.configs[0]]
    shards = {
        split: [partial(_read_clean_texts, dataset.fetch_file(shard.path)) for shard in config.shards_by_split[split]]
        for split in sorted(config.row_counts, key=lambda split: -config.row_counts[split])
    }
    if leaks := find_split_leaks(shards, executor, directory):
        leak, suffix = leaks[0], _format_count_suffix(len(leaks))
        other_row = f"{leak.other_split} row {leak.other_row_index}"
        yield f"{leak.split} row {leak.row_index} is a near-duplicate of {other_row}{suffix}"


def _read_clean_texts(path: Path) -> Iterator[Texts]:
    """Yield the clean texts of a shard whose checksum has already been verified."""
    with pq.ParquetFile(path) as parquet:
        for batch in parquet.iter_batches(_LEAK_BATCH_ROWS, columns=["clean"], use_threads=False):
            yield Texts.from_arrow(batch["clean"])
