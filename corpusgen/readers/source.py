"""The `Source` model: an entry of a recipe's `sources`."""

import re
from pathlib import Path, PurePosixPath
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    JsonValue,
    ValidationError,
    field_validator,
    model_validator,
)

from corpusgen.errors import UserError
from corpusgen.readers.files import FORMATS, Format

__all__ = ["FileReference", "Format", "Source", "get_file_name"]

_Text = Annotated[str, Field(min_length=1)]
_Path = Annotated[_Text, BeforeValidator(lambda value: str(value) if isinstance(value, Path) else value)]
_Sha256 = Annotated[str, Field(pattern=r"^[0-9a-fA-F]{64}$")]


class _PathModel(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", use_attribute_docstrings=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _expand_path_shorthand(cls, value: object) -> object:
        return {"path": value} if isinstance(value, str | Path) else value


class FileReference(_PathModel):
    """One file. A string is shorthand for its `path`."""

    path: _Path
    """A file or a URL."""
    sha256: _Sha256 | None = None
    """The SHA-256 that the file must have."""

    def resolve_relative_to(self, directory: Path) -> FileReference:
        """Return a copy whose relative `path` is resolved against `directory`."""
        return self.model_copy(update={"path": _resolve_path(self.path, directory)})

    def to_public_dict(self) -> dict[str, JsonValue]:
        """Return the keys, without local directories and credentials."""
        return self.model_dump(exclude_none=True) | {"path": _get_public_path(self.path, self.sha256)}


class Source(_PathModel):
    """A text source: a `path`, a list of `files` or a `hub` dataset. A string is shorthand for a `path`."""

    path: _Path | None = None
    """A file, directory, glob or fsspec URL. Files may be compressed."""
    sha256: _Sha256 | None = None
    """The SHA-256 that the file at `path` must have. A pinned URL is downloaded once, into the cache."""
    files: Annotated[tuple[FileReference, ...], Field(min_length=1)] | None = None
    """Several files that form one source, each with its `path` and `sha256`. A file of running text is one document."""
    hub: _Text | None = None
    """A dataset on the Hugging Face Hub, as `owner/name`."""
    config: _Text | None = None
    """The config of the Hub dataset."""
    split: _Text | None = None
    """The split of the Hub dataset; `train` by default."""
    revision: _Text | None = None
    """The branch, tag or commit of the Hub dataset."""

    name: _Text | None = None
    """The name in the `source` column and on the card. By default, the Hub id or the file or directory name."""
    license: _Text | None = None
    """The license, for the card, such as `cc-by-sa-4.0`."""
    credit: _Text | None = None
    """The authors, for the card."""
    citation: _Text | None = None
    """The publication to cite, for the card."""

    format: Format | None = None
    """The file format. By default, each file's extension determines it."""
    encoding: _Text = "utf-8"
    """The encoding of the files, such as `cp1250` or `utf-16`. A byte order mark is ignored."""
    text_column: _Text | None = None
    """The column that holds the text. By default, the one with a standard name such as `text`, or the only one."""
    document_column: _Text | None = None
    """The column that holds the document id. By default, the one with a standard name such as `doc_id`."""
    document_ids: FileReference | None = None
    """For the format `lines`, a file that has the document id of each line on the same line."""
    noisy_column: _Text | None = None
    """The column that holds the real noisy text, for the `observed` step. By default, `noisy`."""
    spans_column: _Text | None = None
    """A column of lists of `{start, end}`, in code points of the text, to freeze."""
    malformed: Literal["error", "skip"] = "error"
    """Whether a record that cannot be parsed stops the build, or is skipped and counted."""

    @field_validator("encoding")
    @classmethod
    def _validate_encoding(cls, name: str) -> str:
        try:
            "a".encode(name)
        except LookupError, UnicodeError:
            raise ValueError(f'unknown encoding "{name}"; try utf-8, cp1250, iso-8859-16 or utf-16') from None
        return name

    @model_validator(mode="after")
    def _validate_location(self) -> Self:
        if sum(location is not None for location in (self.path, self.files, self.hub)) != 1:
            raise ValueError("a source needs either `path` or `hub`, or else `files`")
        if self.sha256 and not self.path:
            raise ValueError("`sha256` goes with `path`; give each of `files` its own, and pin `hub` with `revision`")
        if self.document_ids and not (self.path and self.format == "lines"):
            raise ValueError("`document_ids` goes with a `path` in the format `lines`")
        if not self.hub and (self.config or self.split or self.revision):
            raise ValueError("`config`, `split` and `revision` go with `hub`, not with `path`")
        if self.hub and (self.format or self.encoding != "utf-8"):
            raise ValueError("`format` and `encoding` go with `path`, not with `hub`")
        if self.hub and not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", self.hub):
            raise ValueError("`hub` takes an id such as wikimedia/wikipedia; give a directory or a URL as `path`")
        return self

    @property
    def is_url(self) -> bool:
        """Whether `path` is a URL."""
        return "://" in (self.path or "")

    @property
    def label(self) -> str:
        """The public name of the source, which contains no local directory."""
        if self.name or self.hub:
            return self.name or self.hub or ""
        literal_parts = [part for part in _split_path(self.path) if not re.search(r"[*?]", part)] or ["corpus"]
        return re.sub(r"(?i)(?<=.)(\.[a-z]\w{1,7})?(\.(gz|bz2|xz|zst))?$", "", literal_parts[-1])

    @property
    def display_path(self) -> str:
        """The path for messages. For a URL, which may contain credentials, only its last component."""
        return get_file_name(self.path) if self.path and self.is_url else self.path or self.label

    def resolve_relative_to(self, directory: Path) -> Source:
        """Return a copy whose relative `path` is resolved against `directory`.

        Args:
            directory: The base directory, usually that of the recipe.

        Returns:
            The resolved source. URLs are unchanged.
        """
        resolved = {
            "path": self.path and _resolve_path(self.path, directory),
            "files": self.files and tuple(file.resolve_relative_to(directory) for file in self.files),
            "document_ids": self.document_ids and self.document_ids.resolve_relative_to(directory),
        }
        return self.model_copy(update={key: value for key, value in resolved.items() if value})

    def apply_overrides(
        self,
        encoding: str | None = None,
        format: str | None = None,
        text_column: str | None = None,
        document_column: str | None = None,
    ) -> Source:
        """Return a copy with the values of command-line options. None leaves a key unchanged.

        Args:
            encoding: The value of `--encoding`.
            format: The value of `--format`: a format name or a file extension.
            text_column: The value of `--text-column`.
            document_column: The value of `--document-column`.

        Raises:
            UserError: A value is invalid. The message names its flag.
        """
        if format is not None:
            format = FORMATS.get(format.lower().lstrip("."), format.lower())
        options = {
            "encoding": encoding,
            "format": format,
            "text_column": text_column,
            "document_column": document_column,
        }
        source = self
        for key, value in options.items():
            if value is not None:
                try:
                    source = Source.model_validate(source.model_dump(exclude_unset=True) | {key: value})
                except ValidationError as error:
                    problem = error.errors()[0]["msg"].removeprefix("Value error, ")
                    raise UserError(f'--{key.replace("_", "-")} "{value}": {problem}') from None
        return source

    def to_public_dict(self) -> dict[str, JsonValue]:
        """Return the non-default keys. A path is reduced to its last component, unless it is a pinned URL."""
        keys = self.model_dump(mode="json", exclude_defaults=True)
        if self.path:
            keys["path"] = _get_public_path(self.path, self.sha256)
        if self.files:
            keys["files"] = [file.to_public_dict() for file in self.files]
        if self.document_ids:
            keys["document_ids"] = self.document_ids.to_public_dict()
        return keys


def get_file_name(path: str) -> str:
    """Return the last component of a path or URL, which contains no credentials."""
    return (_split_path(path) or ["."])[-1]


def _split_path(path: str | None) -> list[str]:
    """Return the components of `path`, without a URL's credentials, host and query."""
    if path is None:
        return []
    if "://" not in path:
        return list(Path(path).expanduser().absolute().resolve().parts[1:])
    host_and_path = re.sub(r"[?#].*", "", path.rpartition("://")[2]).rpartition("@")[2]
    return list(PurePosixPath(host_and_path.partition("/")[2]).parts)


def _resolve_path(path: str, directory: Path) -> str:
    return path if "://" in path else str(directory / Path(path).expanduser())


def _get_public_path(path: str, sha256: str | None) -> str:
    """Return a pinned URL in full if it has no credentials or query, and otherwise the last component of `path`."""
    if sha256 and path.startswith(("http://", "https://")):
        url = urlsplit(path)
        if "@" not in url.netloc and not url.query and not url.fragment:
            return path
    return get_file_name(path)
