"""Atomic installation of a build: one build at a time, no user file overwritten, and a valid dataset at all times.

A build is staged in a hidden work directory next to the output directory. A first build is installed by one rename. A
rebuild moves its shards in next to the old ones, whose names differ wherever their bytes do. It then replaces the card
and the manifest, which makes the new rows visible to readers, and deletes the old shards.
"""

import json
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from corpusgen.dataset.manifest import CARD_FILENAME, MANIFEST_FILENAME, Manifest
from corpusgen.errors import UserError
from corpusgen.system.files import compute_file_sha256, lock_directory, write_file_atomically

_OUT_HINT = "or choose another --out"
_WORK_SUFFIX = ".corpusgen-work"
_IGNORED_NAMES = {".DS_Store", "lost+found", _WORK_SUFFIX}


@dataclass(frozen=True)
class StagingArea:
    """The directories of one build."""

    output_directory: Path
    work_directory: Path
    """Holds resumable results. It is retained after a failed build and deleted after a successful one."""
    temporary_directory: Path
    """A directory with a unique name per build, since a cluster may still run the tasks of a killed build."""

    @property
    def staging_directory(self) -> Path:
        """The directory in which the new dataset is assembled."""
        return self.temporary_directory / "stage"

    def install_dataset(self, manifest: Manifest) -> None:
        """Move the staged dataset, which `manifest` describes, into the output directory.

        Raises:
            UserError: Installing would overwrite a file that corpusgen did not create.
        """
        previous_manifest = self._read_previous_manifest()
        if not self.output_directory.exists():
            self.staging_directory.rename(self.output_directory)
            return
        previous_paths = set(previous_manifest.file_paths if previous_manifest else ())
        for shard in manifest.shards:
            path = self.output_directory / shard.path
            if os.path.lexists(path.parent) and not path.parent.is_dir():
                raise UserError(f"{path.parent} conflicts with a config directory; move it, {_OUT_HINT}")
            if shard.path not in previous_paths and path.exists() and compute_file_sha256(path) != shard.sha256:
                raise UserError(f"{path} conflicts with a shard; move it, {_OUT_HINT}")
        journal = {
            "stage": f"{self.temporary_directory.name}/stage",
            "new": manifest.file_paths,
            "stale": sorted(previous_paths.difference(manifest.file_paths)),
        }
        write_file_atomically(self._journal_path, json.dumps(journal))
        try:
            self._replay_journal()
        except KeyboardInterrupt:
            self._replay_journal()
            raise

    @property
    def _journal_path(self) -> Path:
        return self.work_directory / "moves.json"

    def _replay_journal(self) -> None:
        """Perform the remaining moves and deletions of the journal, if there is one."""
        if not self._journal_path.exists():
            return
        try:
            journal = json.loads(self._journal_path.read_bytes())
        except ValueError:
            # The order of the moves leaves a valid dataset after any of them, so the rest can be abandoned.
            self._journal_path.unlink()
            return
        staging_directory = self.work_directory / journal["stage"]
        for path in journal["new"] if self.output_directory.is_dir() else ():
            if (staging_directory / path).exists():
                (self.output_directory / path).parent.mkdir(exist_ok=True)
                (staging_directory / path).replace(self.output_directory / path)
        for path in journal["stale"]:
            (self.output_directory / path).unlink(missing_ok=True)
            _remove_empty_directories([(self.output_directory / path).parent])
        self._journal_path.unlink()

    def _remove_temporary_directories(self) -> None:
        if not self._journal_path.exists():
            for directory in self.work_directory.glob("scratch-*"):
                shutil.rmtree(directory, ignore_errors=True)

    def _read_previous_manifest(self) -> Manifest | None:
        """Return the manifest of the dataset to replace. Raise `UserError` if anything else would be overwritten."""
        directory = self.output_directory
        if not directory.exists():
            return None
        if not directory.is_dir():
            raise UserError(f"{directory} is a file, but a dataset needs a directory; choose another --out")
        manifest_path, card_path = directory / MANIFEST_FILENAME, directory / CARD_FILENAME
        if not manifest_path.is_file():
            if {path.name for path in directory.iterdir()} - _IGNORED_NAMES:
                raise UserError(f"{directory} has files that corpusgen did not create; empty it, {_OUT_HINT}")
            return None
        try:
            manifest = Manifest.from_bytes(manifest_path.read_bytes(), str(manifest_path))
        except UserError as error:
            raise UserError(f"{error}. Nothing was overwritten; move the directory, {_OUT_HINT}") from None
        if card_path.exists() and compute_file_sha256(card_path) != manifest.card_sha256:
            raise UserError(f"{card_path} has been edited, and a build would replace it; move it, {_OUT_HINT}")
        return manifest


@contextmanager
def open_staging_area(output_directory: Path) -> Iterator[StagingArea]:
    """Lock an output directory for one build, and finish any interrupted installation.

    Args:
        output_directory: The directory that will hold the dataset.

    Yields:
        The directories of the build.

    Raises:
        UserError: Another build holds the lock, or the directory has files that a build would overwrite.
    """
    output_directory = output_directory.expanduser().resolve()
    # A rename cannot cross file systems.
    if output_directory.is_dir() and (output_directory.is_mount() or not os.access(output_directory.parent, os.W_OK)):
        work_directory = output_directory / _WORK_SUFFIX
    else:
        work_directory = output_directory.with_name(f".{output_directory.name}{_WORK_SUFFIX}")
    area = StagingArea(output_directory, work_directory, work_directory / f"scratch-{os.urandom(6).hex()}")
    created_parents = [parent for parent in work_directory.parents if not parent.exists()]
    busy_message = f"another build is writing to {output_directory}; wait for it, {_OUT_HINT}"
    try:
        with lock_directory(work_directory, busy_message, lock_name="lock"):
            area._replay_journal()
            area._read_previous_manifest()
            area._remove_temporary_directories()
            try:
                area.staging_directory.mkdir(parents=True)
                yield area
            except BaseException:
                area._remove_temporary_directories()
                _remove_empty_directories(directory for directory, _, _ in work_directory.walk(top_down=False))
                raise
            for directory in work_directory.glob("*/"):
                shutil.rmtree(directory, ignore_errors=True)
    finally:
        _remove_empty_directories([work_directory, *created_parents])


def _remove_empty_directories(directories: Iterable[Path]) -> None:
    for directory in directories:
        with suppress(OSError):
            directory.rmdir()
