"""Opening a dataset in a directory or on the Hub."""

import glob
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pyarrow as pa

from corpusgen.dataset.card_header import has_conflicting_defaults, validate_card_header
from corpusgen.dataset.content_digest import compute_content_digest
from corpusgen.dataset.manifest import CARD_FILENAME, MANIFEST_FILENAME, CorruptDatasetError, Manifest, Shard
from corpusgen.dataset.named_benchmarks import find_benchmark_label
from corpusgen.dataset.shards import read_shard, verify_shard_checksum
from corpusgen.errors import UserError, format_unknown_name_error
from corpusgen.text.schema import ROW_SCHEMA

type DatasetLocation = str | os.PathLike[str]
"""A directory or, as a string, a Hub id: `owner/name`, `owner/name@revision`, or either after `hf://datasets/`."""

_HUB_PREFIX = "hf://datasets/"


@dataclass(frozen=True)
class StoredDataset:
    """A dataset whose manifest has been read. Each shard's checksum is verified before its first read."""

    location: str
    """The unresolved directory path, or the Hub id."""
    manifest: Manifest
    directory: Path
    """The local directory of the files. For a dataset on the Hub, it is the snapshot directory in the cache."""
    commit: str | None = None
    """The Hub commit that every file comes from, or None for a local dataset."""
    verified_paths: set[str] = field(default_factory=set, repr=False, compare=False)
    """The shards whose files are known to match their checksums."""
    _computed_digests: dict[tuple[str, str], str] = field(default_factory=dict, repr=False, compare=False)

    @property
    def digest(self) -> str:
        """The SHA-256 over the checksums of all shards."""
        return self.manifest.digest

    @property
    def configs(self) -> list[str]:
        """The config names. The first is the default."""
        return list(self.manifest.configs)

    @property
    def splits(self) -> list[str]:
        """The names of the non-empty splits, which are the same in every config."""
        return list(self.manifest.configs[self.configs[0]].shards_by_split)

    def get_shards(self, config: str, split: str | None = None) -> list[Shard]:
        """Return the shards of one split of `config`, or of all its splits if `split` is None.

        Raises:
            UserError: The dataset has no such config or split.
        """
        if config not in self.manifest.configs:
            raise UserError(f"{self.location}: {format_unknown_name_error('config', config, self.configs)}")
        entry = self.manifest.configs[config]
        if split is not None and split not in entry.shards_by_split:
            raise UserError(f'{self.location} has no split "{split}"; choose from {", ".join(entry.shards_by_split)}')
        return entry.shards if split is None else entry.shards_by_split[split]

    def iter_batches(self, config: str, split: str, columns: Sequence[str] | None = None) -> Iterator[pa.Table]:
        """Yield the rows of a split in order, one row group at a time. The arguments are those of `read`."""
        shards, version = self.get_shards(config, split), self.manifest.format_version
        return (rows for shard in shards for rows in read_shard(self.get_verified_path(shard), shard, version, columns))

    def read(self, config: str, split: str, columns: Sequence[str] | None = None) -> pa.Table:
        """Read a split into memory.

        Args:
            config: The name of the config.
            split: The name of the split.
            columns: The columns to read. None reads all of them except `split`.

        Returns:
            The rows, in order.

        Raises:
            UserError: The config, the split or a column does not exist, or a shard is corrupt.
        """
        if unknown_columns := [name for name in columns or () if name not in ROW_SCHEMA.names]:
            raise UserError(format_unknown_name_error("column", unknown_columns[0], ROW_SCHEMA.names))
        return pa.concat_tables(self.iter_batches(config, split, columns))

    def get_content_digest(self, config: str, split: str) -> str:
        """Return the hash of the rows of one config and split, which does not depend on how they are stored.

        Raises:
            UserError: The dataset has no such config or split.
        """
        self.get_shards(config, split)
        return self.manifest.configs[config].digests.get(split) or self._hash_rows(config, split)

    def get_benchmark_label(self, config: str, split: str) -> str | None:
        """Return a label such as `standard-1` if the rows are those of a built-in benchmark, and otherwise None.

        Raises:
            UserError: The dataset has no such config or split, or its rows do not have the digest in the manifest.
        """
        digest = self.get_content_digest(config, split)
        label = find_benchmark_label(config, split, digest)
        # Anyone can write a manifest, so the label depends on the rows themselves.
        if label and self._hash_rows(config, split) != digest:
            raise CorruptDatasetError(
                f"{self.location}: the {split} rows of {config} do not match their digest in the manifest; "
                "build or download the dataset again"
            )
        return label

    def get_engine_label(self, config: str) -> str | None:
        """Return the OCR engine that generated the noise of `config`, as in `tesseract-5.3.0`, or None."""
        return self.manifest.configs[config].engine_label

    def _hash_rows(self, config: str, split: str) -> str:
        if (config, split) not in self._computed_digests:
            self._computed_digests[config, split] = compute_content_digest(self.iter_batches(config, split))
        return self._computed_digests[config, split]

    def get_verified_path(self, shard: Shard) -> Path:
        """Return the local path of `shard`, after verifying its checksum once."""
        if shard.path not in self.verified_paths:
            try:
                verify_shard_checksum(self.fetch_file(shard.path), shard)
            except CorruptDatasetError as error:
                raise CorruptDatasetError(f"{self.location}: {error}; build or download the dataset again") from None
            self.verified_paths.add(shard.path)
        return self.directory / shard.path

    def fetch_file(self, relative_path: str) -> Path:
        """Return the local path of a file, downloading it if needed. The path does not exist if the file is missing."""
        if self.commit is not None:
            _download_file(self.location, relative_path, self.commit)
        return self.directory / relative_path

    def list_files(self) -> list[str]:
        """List the files in the config directories, including those that the manifest does not list."""
        if self.commit is None:
            return [f"{config}/{path.name}" for config in self.configs for path in (self.directory / config).glob("*")]
        from huggingface_hub import HfApi

        from corpusgen.dataset.hub import call_hub_with_retries

        paths = call_hub_with_retries(
            self.location, lambda: HfApi().list_repo_files(self.location, repo_type="dataset", revision=self.commit)
        )
        return [path for path in paths if path.rpartition("/")[0] in self.manifest.configs]


def open_dataset(location: DatasetLocation, revision: str | None = None) -> StoredDataset:
    """Open a dataset by reading its manifest.

    Args:
        location: A directory or a Hub id. Shards on the Hub are downloaded on demand, all from one commit.
        revision: A branch, tag or commit on the Hub.

    Returns:
        The opened dataset.

    Raises:
        UserError: `location` is not a corpusgen dataset, or its manifest is corrupt or has a newer format version.
    """
    name, directory = os.fspath(location), Path(location).expanduser()
    if isinstance(location, str) and not directory.exists() and _is_possible_hub_id(name):
        return _open_hub_dataset(name, revision)
    if not directory.is_dir():
        problem = (
            "is a file; pass the directory that contains manifest.json" if directory.exists() else "does not exist"
        )
        raise UserError(f"the dataset {name} {problem}")
    if revision is not None:
        raise UserError(f"{name} is a directory, and only a dataset on the Hub has revisions")
    manifest_path = directory / MANIFEST_FILENAME
    if not manifest_path.is_file():
        raise UserError(f"{name} has no {MANIFEST_FILENAME}; pass a directory that `corpusgen build` created")
    return StoredDataset(name, Manifest.from_bytes(manifest_path.read_bytes(), str(manifest_path)), directory.resolve())


def load(
    location: DatasetLocation,
    config: str | None = None,
    split: str | None = None,
    revision: str | None = None,
    **options: Any,
) -> Any:
    """Load a dataset with `datasets.load_dataset`, after checking its format version and its checksums.

    Args:
        location: A directory or a Hub id.
        config: The name of the config. None selects the first.
        split: A split name, or a `datasets` expression such as `test[:100]`. None loads every split.
        revision: A branch, tag or commit on the Hub.
        **options: Passed to `datasets.load_dataset`. With `streaming=True`, checksums are not verified.

    Returns:
        A `datasets.Dataset` if `split` is set, and a `datasets.DatasetDict` otherwise.

    Raises:
        UserError: The dataset, config or split does not exist, or a file is corrupt.
    """
    from datasets import load_dataset

    dataset = open_dataset(location, revision)
    config = dataset.configs[0] if config is None else config
    # `datasets` also accepts slices and sums, such as test[:100].
    dataset.get_shards(config, split if isinstance(split, str) and split.isidentifier() and split != "all" else None)
    validate_card_header(dataset.fetch_file(CARD_FILENAME), dataset.manifest)
    if not options.get("streaming"):
        for shard in dataset.get_shards(config):
            dataset.get_verified_path(shard)
    root = str(dataset.directory) if dataset.commit is None else _HUB_PREFIX + dataset.location
    # `datasets` would treat such a directory name as a glob, and it rejects a card with two default configs.
    if glob.has_magic(root) or has_conflicting_defaults(dataset.manifest):
        prefix = glob.escape(root) if dataset.commit is None else f"{root}@{dataset.commit}"
        data_files = {
            name: [f"{prefix}/{shard.path}" for shard in dataset.get_shards(config, name)] for name in dataset.splits
        }
        return load_dataset("parquet", config, data_files=data_files, split=split, **options)
    return load_dataset(root, config, split=split, revision=dataset.commit, **options)


def _is_possible_hub_id(name: str) -> bool:
    # A typo in out/name is far more likely than a Hub owner with the name of a local directory.
    owner, _, repository = name.partition("@")[0].partition("/")
    has_id_syntax = owner[:1].isalnum() and repository != "" and "/" not in repository and name.isascii()
    return name.startswith(_HUB_PREFIX) or (has_id_syntax and not Path(owner).is_dir())


def _open_hub_dataset(name: str, revision: str | None) -> StoredDataset:
    repo_id, _, inline_revision = name.removeprefix(_HUB_PREFIX).partition("@")
    if inline_revision and revision not in (None, inline_revision):
        raise UserError(f"conflicting revisions for {repo_id}: {inline_revision} and {revision}")
    try:
        manifest_path = _download_file(repo_id, MANIFEST_FILENAME, inline_revision or revision)
    except UserError as error:
        raise UserError(f"there is no local directory {repo_id}, and {error}") from None
    if manifest_path is None:
        raise UserError(f"{repo_id} on the Hub has no {MANIFEST_FILENAME}, so it is not a corpusgen dataset")
    manifest = Manifest.from_bytes(manifest_path.read_bytes(), f"{repo_id}/{MANIFEST_FILENAME}")
    # The cache names each snapshot directory after its commit.
    return StoredDataset(repo_id, manifest, manifest_path.parent, manifest_path.parent.name)


def _download_file(repo_id: str, relative_path: str, revision: str | None) -> Path | None:
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import RemoteEntryNotFoundError

    from corpusgen.dataset.hub import call_hub_with_retries

    def request_file() -> Path | None:
        try:
            return Path(hf_hub_download(repo_id, relative_path, repo_type="dataset", revision=revision))
        except RemoteEntryNotFoundError:
            return None

    return call_hub_with_retries(repo_id, request_file)
