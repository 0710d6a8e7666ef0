"""Uploading a dataset to the Hugging Face Hub."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import batched
from pathlib import Path
from typing import Any, Self

from huggingface_hub import CommitInfo, CommitOperationAdd, CommitOperationDelete, HfApi, RepoCard

from corpusgen.dataset.hub import HubNotFoundError, call_hub_with_retries, validate_hub_id
from corpusgen.dataset.loading import StoredDataset, open_dataset
from corpusgen.dataset.manifest import CARD_FILENAME, MANIFEST_FILENAME
from corpusgen.dataset.verification import InvalidDatasetError, verify
from corpusgen.errors import UserError

MAX_FILES_PER_COMMIT = 90
"""The maximum number of operations per commit. The Hub recommends fewer than 100."""


@dataclass(frozen=True)
class PublishResult:
    """The result of `publish`: the applied changes or, in a dry run, the planned ones."""

    repo_id: str
    revision: str | None
    """The id of the commit that holds the dataset, or None in a dry run."""
    is_public: bool
    is_new_repository: bool
    uploaded_paths: tuple[str, ...]
    deleted_paths: tuple[str, ...]
    """The shards of the previous version that the new version lacks."""
    shard_bytes: int
    """The total size of the dataset's shards."""


def publish(
    dataset_directory: str | os.PathLike[str],
    repo_id: str,
    *,
    public: bool = False,
    dry_run: bool = False,
    workers: int | None = None,
) -> PublishResult:
    """Verify a dataset and upload it to the Hugging Face Hub.

    Args:
        dataset_directory: A directory that `build` created.
        repo_id: The destination repository, as `owner/name`.
        public: Whether the repository may be public. By default it is private.
        dry_run: Whether to return the planned changes without making them.
        workers: The number of processes for verification. None uses every available core.

    Returns:
        The revision, and the uploaded and deleted paths.

    Raises:
        InvalidDatasetError: The dataset does not pass `verify`.
        UserError: An argument is invalid, the repository holds another dataset, or a Hub request failed.
    """
    validate_hub_id(repo_id)
    directory = Path(dataset_directory).expanduser()
    if not directory.is_dir():
        raise UserError(f"{dataset_directory} is not a directory; pass one that `corpusgen build` created")
    if violations := verify(directory, workers=workers).violations:
        raise InvalidDatasetError(str(dataset_directory), violations)
    dataset = open_dataset(directory)
    plan = PublishPlan.from_hub(dataset, repo_id, public=public)
    if not dry_run:
        _validate_card_on_hub(directory / CARD_FILENAME, repo_id)
    return PublishResult(
        repo_id=repo_id,
        revision=None if dry_run else plan.apply_changes(),
        is_public=public,
        is_new_repository=plan.parent_commit is None,
        uploaded_paths=tuple(dataset.manifest.file_paths),
        deleted_paths=plan.stale_paths,
        shard_bytes=sum(shard.bytes for shard in dataset.manifest.shards),
    )


def _validate_card_on_hub(card_path: Path, repo_id: str) -> None:
    """Validate the card's header on the Hub, so that a rejected card does not leave an empty repository."""
    try:
        call_hub_with_retries(repo_id, lambda: RepoCard(card_path.read_text(encoding="utf-8")).validate("dataset"))
    except UserError:
        raise
    except ValueError as error:
        raise UserError(f"the Hub rejected the header of {CARD_FILENAME}: {error}") from None


@dataclass(frozen=True)
class PublishPlan:
    """The changes that publishing makes to a repository. Creating a plan only reads from the Hub."""

    dataset: StoredDataset
    repo_id: str
    public: bool
    parent_commit: str | None = None
    """The commit that the plan applies to, or None if the repository does not exist."""
    is_private: bool = True
    stale_paths: tuple[str, ...] = ()
    """The shards of the previous version that the new version lacks."""

    @classmethod
    def from_hub(cls, dataset: StoredDataset, repo_id: str, *, public: bool = False) -> Self:
        """Plan an upload from the current state of `repo_id`. Raise `UserError` if it would be unsafe."""
        try:
            info = call_hub_with_retries(repo_id, lambda: HfApi().dataset_info(repo_id))
        except HubNotFoundError:
            return cls(dataset, repo_id, public)
        if not info.private and not public:
            raise UserError(f"{repo_id} exists and is public; pass --public to publish there, or choose another id")
        remote_paths = set(
            call_hub_with_retries(
                repo_id, lambda: HfApi().list_repo_files(repo_id, repo_type="dataset", revision=info.sha)
            )
        )
        stale_paths: set[str] = set()
        if MANIFEST_FILENAME in remote_paths:
            previous_manifest = open_dataset(f"hf://datasets/{repo_id}", info.sha).manifest
            stale_paths = remote_paths.intersection(previous_manifest.file_paths) - set(dataset.manifest.file_paths)
        elif CARD_FILENAME in remote_paths and remote_paths - {CARD_FILENAME, ".gitattributes"}:
            raise UserError(
                f"{repo_id} holds a dataset that corpusgen did not create, and publishing would replace its "
                f"{CARD_FILENAME}; choose another id, or delete that file on the Hub first"
            )
        return cls(dataset, repo_id, public, info.sha, bool(info.private), tuple(sorted(stale_paths)))

    def apply_changes(self) -> str:
        """Upload the dataset and return the commit id."""
        unused_plans = iter([self])

        def attempt_upload() -> str:
            # A commit may have succeeded although its response was lost, so each retry plans again.
            return (next(unused_plans, None) or self._refresh_plan())._upload_files()

        return call_hub_with_retries(self.repo_id, attempt_upload)

    def _refresh_plan(self) -> Self:
        return self.from_hub(self.dataset, self.repo_id, public=self.public)

    def _upload_files(self) -> str:
        api, manifest = HfApi(), self.dataset.manifest
        if self.parent_commit is None:
            api.create_repo(self.repo_id, repo_type="dataset", private=not self.public, exist_ok=True)
            # Another client may have created the repository since the plan was made.
            plan = self._refresh_plan()
            if plan.parent_commit is None:
                raise UserError(f"{self.repo_id} was created, but the token cannot read it; check its permissions")
            return plan._upload_files()
        paths = [*manifest.file_paths, *self.stale_paths]
        if len(paths) <= MAX_FILES_PER_COMMIT:
            commit_id = self._commit_paths(paths, parent_commit=self.parent_commit).oid
        else:
            commit_id = self._merge_through_pull_request(paths)
        if self.public and self.is_private:
            api.update_repo_settings(self.repo_id, repo_type="dataset", private=False)
        return commit_id

    def _commit_paths(self, paths: Sequence[str], **options: Any) -> CommitInfo:
        operations = [
            CommitOperationDelete(path)
            if path in self.stale_paths
            else CommitOperationAdd(path, self.dataset.directory / path)
            for path in paths
        ]
        message = f"Publish dataset {self.dataset.digest[:12]}"
        commit: CommitInfo = HfApi().create_commit(
            self.repo_id, operations, commit_message=message, repo_type="dataset", **options
        )
        return commit

    def _merge_through_pull_request(self, paths: Sequence[str]) -> str:
        """Commit `paths` to a pull request in batches, and merge it, so that the main branch changes only once."""
        api, pull_request = HfApi(), None
        try:
            for batch in batched(paths, MAX_FILES_PER_COMMIT, strict=False):
                if pull_request:
                    self._commit_paths(batch, revision=pull_request.pr_revision)
                    continue
                # A batch of unchanged files makes no commit, and so no pull request.
                commit = self._commit_paths(batch, create_pr=True, parent_commit=self.parent_commit)
                pull_request = commit if commit.pr_num else None
            if api.dataset_info(self.repo_id).sha != self.parent_commit:
                raise UserError(f"a concurrent commit changed {self.repo_id}; review it, and run the command again")
            if pull_request and pull_request.pr_num:
                api.merge_pull_request(self.repo_id, pull_request.pr_num, repo_type="dataset")
        except BaseException:
            # A retry opens a new pull request. It does not upload the shards that the Hub already stores.
            if pull_request and pull_request.pr_num:
                with suppress(Exception):
                    api.change_discussion_status(self.repo_id, pull_request.pr_num, "closed", repo_type="dataset")
            raise
        return str(api.dataset_info(self.repo_id).sha)
