"""Finding the files of a source: one file, a directory tree, a glob or a URL."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass
from glob import has_magic
from typing import IO, Any

import fsspec

from corpusgen.errors import UserError
from corpusgen.readers.downloads import create_http_options, fetch_pinned_file
from corpusgen.readers.files import FORMATS, Format, InputFile
from corpusgen.readers.source import FileReference, Source, get_file_name

_MAX_DIRECTORY_DEPTH = 30
_METADATA_FILE = re.compile(r"(?i)(readme([-_.]\w\w)?|licen[cs]e([-_](?-i:[A-Z])[\w.-]*)?|copying)(\.(md|txt|rst))?")


@dataclass(frozen=True)
class SourceFile(InputFile):
    """A file of a source, on any fsspec file system. The source can override its format and encoding."""

    source: Source
    filesystem: Any
    relative_path: str
    """The path inside the source's directory; empty if the source is this one file."""
    url: str | None = None
    """The URL that the file, or its directory, comes from. It may contain credentials."""

    def __str__(self) -> str:
        return (self.relative_path or get_file_name(self.url)) if self.url else self.path

    @property
    def name(self) -> str:
        return self.path.partition("?")[0] if self._is_http else self.path

    @property
    def format(self) -> Format | None:
        return self.source.format or super().format

    @property
    def encoding(self) -> str:
        return self.source.encoding

    @property
    def _is_http(self) -> bool:
        return "http" in self.filesystem.protocol

    def _open_raw(self, seekable: bool) -> IO[bytes]:
        # Many web servers do not support range requests; a block size of 0 requests one stream.
        options = {"block_size": 0} if self._is_http and not seekable else {}
        stream: IO[bytes] = self.filesystem.open(self.path, **options)
        return stream

    def _get_transport_errors(self) -> tuple[type[Exception], ...]:
        if not self._is_http:
            return (OSError,)
        from aiohttp import ClientError

        return OSError, ClientError

    def _describe_error(self, error: BaseException) -> str:
        # The message of a transport error may contain the URL, with its credentials.
        return type(error).__name__ if self.url else str(error)

    def _get_encoding_hint(self) -> str:
        return (
            "save it as UTF-8, or name its encoding with --encoding or the source's `encoding` (cp1250, iso-8859-16 "
            "and utf-16 are common)"
        )


def find_files(source: Source) -> tuple[list[SourceFile], list[str]]:
    """List the files of a source that has a `path` or `files`, downloading those that are pinned.

    Args:
        source: The source.

    Returns:
        The readable files, sorted by path, and the relative paths of the files of unknown format.

    Raises:
        UserError: The path does not exist, or contains no file of a known format.
    """
    if source.files:
        names = _get_distinct_names([file.path for file in source.files])
        return [_check_format(resolve_file(source, *pair)) for pair in zip(source.files, names, strict=True)], []
    assert source.path is not None
    if source.sha256:
        return [_check_format(resolve_file(source, FileReference(path=source.path, sha256=source.sha256)))], []
    display_path, url = source.display_path, source.path if source.is_url else None
    filesystem, root = _open_filesystem(source.path)
    if filesystem.isfile(root):
        return [_check_format(SourceFile(root, source, filesystem, "", url))], []
    if source.document_ids:
        raise UserError(f"{display_path}: with `document_ids`, `path` must be one existing file")
    try:
        if filesystem.isdir(root):
            paths = list(_walk_directory(filesystem, root))
        elif has_magic(root):
            entries = filesystem.glob(root, detail=True)
            paths = [path for path, entry in entries.items() if entry["type"] != "directory"]
            while has_magic(root):
                root = posixpath.dirname(root)
        else:
            hint = "; check the URL and the connection" if url else ""
            raise UserError(f"{display_path}: no such file or directory{hint}")
    except OSError as error:
        raise UserError(f"{display_path}: cannot be listed ({type(error).__name__ if url else error})") from None
    files = [SourceFile(path, source, filesystem, path.removeprefix(root).lstrip("/"), url) for path in sorted(paths)]
    datasets = tuple(file.relative_path.removesuffix("manifest.json") for file in files if _is_manifest(file))
    files = [file for file in files if not file.relative_path.startswith(datasets) and _is_content(file.relative_path)]
    if not (readable := [file for file in files if file.format]):
        problem = "is a built dataset" if "" in datasets else "has no file to read"
        raise UserError(f"{display_path}: {problem}; the known extensions are {_format_known_extensions()}")
    return readable, [file.relative_path for file in files if not file.format]


def resolve_file(source: Source, reference: FileReference, relative_path: str = "") -> SourceFile:
    """Return the file that `reference` names. A pinned one is verified and, if it is remote, cached.

    Raises:
        UserError: The file is missing, cannot be downloaded, or has another checksum.
    """
    url = reference.path if "://" in reference.path else None
    path = str(fetch_pinned_file(reference.path, reference.sha256)) if reference.sha256 else reference.path
    filesystem, path = _open_filesystem(path)
    file = SourceFile(path, source, filesystem, relative_path, url)
    if not filesystem.isfile(path):
        raise UserError(f"{file}: no such file")
    return file


def _open_filesystem(path: str) -> tuple[Any, str]:
    options = create_http_options() if path.startswith(("http://", "https://")) else {}
    try:
        filesystem, inner_path = fsspec.url_to_fs(path, **options)
    except (ImportError, ValueError) as error:
        raise UserError(f"{get_file_name(path)}: cannot open this kind of URL: {error}") from None
    return filesystem, inner_path


def _get_distinct_names(paths: list[str]) -> list[str]:
    """Return the file name of each path, after its index if an earlier path has the same name."""
    names: dict[str, None] = {}
    for index, path in enumerate(paths, 1):
        name = get_file_name(path)
        names[f"{index}/{name}" if name in names else name] = None
    return list(names)


def _walk_directory(filesystem: Any, directory: str, depth: int = 0) -> Iterator[str]:
    """Yield the file paths under `directory`. Unlike fsspec's `walk`, skip hidden directories and follow links."""
    if depth > _MAX_DIRECTORY_DEPTH:
        raise UserError(
            f"{directory}: the directory depth exceeds {_MAX_DIRECTORY_DEPTH}; check for a symbolic link cycle"
        )
    for entry in filesystem.ls(directory, detail=True):
        path = entry["name"].rstrip("/")
        if path == directory.rstrip("/") or posixpath.basename(path).startswith("."):
            continue
        if entry["type"] == "directory" or (entry.get("islink") and filesystem.isdir(path)):
            yield from _walk_directory(filesystem, path, depth + 1)
        else:
            yield path


def _is_content(relative_path: str) -> bool:
    parts = relative_path.split("/")
    is_hidden = any(part.startswith((".", "~$")) or part == "__MACOSX" for part in parts)
    return not is_hidden and not _METADATA_FILE.fullmatch(parts[-1])


def _is_manifest(file: SourceFile) -> bool:
    is_named_manifest = posixpath.basename(file.relative_path) == "manifest.json"
    return is_named_manifest and b"corpusgen" in file.filesystem.head(file.path, 1 << 16)


def _check_format(file: SourceFile) -> SourceFile:
    if file.format is None:
        raise UserError(
            f"{file}: unknown format; name it with --format or the source's `format`, or use one of the extensions "
            f"{_format_known_extensions()}"
        )
    return file


def _format_known_extensions() -> str:
    return ", ".join(f".{extension}" for extension in FORMATS) + " (then .gz, .bz2, .xz or .zst if compressed)"
