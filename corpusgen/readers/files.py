"""Opening an input file: its format, decompression and decoding."""

import codecs
import io
import lzma
import re
import sys
import zlib
from collections.abc import Iterator
from compression.zstd import ZstdError
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import IO, Literal

from corpusgen.errors import UserError
from corpusgen.text.markup_formats import MARKUP_EXTENSIONS

type Format = Literal[
    "text", "lines", "markdown", "html", "xml", "latex", "subtitles", "docx", "pdf",
    "jsonl", "json", "csv", "tsv", "xlsx", "parquet", "conllu",
]  # fmt: skip

FORMATS: dict[str, Format] = {
    **MARKUP_EXTENSIONS,
    "docx": "docx",
    "pdf": "pdf",
    "jsonl": "jsonl",
    "ndjson": "jsonl",
    "json": "json",
    "csv": "csv",
    "tsv": "tsv",
    "xlsx": "xlsx",
    "parquet": "parquet",
    "conllu": "conllu",
}
"""The format of each file extension."""

STANDARD_INPUT = Path("-")

_COMPRESSION_MODULES = {"gz": "gzip", "bz2": "bz2", "xz": "lzma", "zst": "compression.zstd"}
_EXTENSIONS = re.compile(r"(?:\.(\w+))??(?:\.(gz|bz2|xz|zst))?\Z", re.IGNORECASE)


def split_extensions(file_name: str) -> tuple[str, str, str]:
    """Split a file name into its stem, format extension and compression extension.

    Args:
        file_name: A name such as `news.JSONL.gz`.

    Returns:
        The three parts, such as `("news", "jsonl", "gz")`. An extension is in lower case, and empty if absent.
    """
    match = _EXTENSIONS.search(file_name)
    assert match
    return file_name[: match.start()], (match[1] or "").lower(), (match[2] or "").lower()


@dataclass(frozen=True)
class InputFile:
    """A local UTF-8 file, or standard input. Its extensions determine its format and compression."""

    path: str

    def __str__(self) -> str:
        return self.path

    @property
    def name(self) -> str:
        """The name that has the file's extensions."""
        return self.path

    @property
    def format(self) -> Format | None:
        """The format, or None if the extension is unknown."""
        return FORMATS.get(split_extensions(self.name)[1])

    @property
    def encoding(self) -> str:
        """The text encoding."""
        return "utf-8"

    @contextmanager
    def open_bytes(self, *, seekable: bool = False) -> Iterator[IO[bytes]]:
        """Open the decompressed bytes.

        Args:
            seekable: Whether the caller needs random access.

        Raises:
            UserError: The file is missing, unreadable or corrupt.
        """
        module = _COMPRESSION_MODULES.get(split_extensions(self.name)[2])
        errors: tuple[type[Exception], ...] = (EOFError, zlib.error, lzma.LZMAError, ZstdError)
        errors += self._get_transport_errors()
        try:
            with (
                self._open_raw(seekable) as raw,
                import_module(module).open(raw) if module else nullcontext(raw) as stream,
            ):
                yield stream
        except FileNotFoundError:
            raise UserError(f"{self}: no such file") from None
        except errors as error:
            raise UserError(
                f"{self}: cannot be read ({self._describe_error(error)}); check that the file is complete and matches "
                "its extension"
            ) from None

    @contextmanager
    def open_text(self) -> Iterator[IO[str]]:
        """Open the decoded text, without a byte order mark and with universal newlines.

        Raises:
            UserError: The file cannot be read, or is not in `encoding`.
        """
        is_utf8 = codecs.lookup(self.encoding).name == "utf-8"
        with self.open_bytes() as stream:
            try:
                yield io.TextIOWrapper(stream, "utf-8-sig" if is_utf8 else self.encoding)
            except UnicodeError:
                raise UserError(f"{self}: the text is not in {self.encoding}; {self._get_encoding_hint()}") from None

    def read_bytes(self, max_bytes: int) -> bytes:
        """Return the decompressed content, for a format that is parsed in memory.

        Raises:
            UserError: The file cannot be read, or has more than `max_bytes` bytes.
        """
        with self.open_bytes() as stream:
            content = bytearray()
            while len(content) <= max_bytes and (block := stream.read(1 << 20)):
                content += block
        if len(content) > max_bytes:
            raise UserError(f"{self}: a file in this format can have at most {max_bytes:,} bytes; split it")
        return bytes(content)

    def _open_raw(self, seekable: bool) -> IO[bytes]:
        if self.path == str(STANDARD_INPUT):
            return open(sys.stdin.fileno(), "rb", closefd=False)
        return Path(self.path).open("rb")

    def _get_transport_errors(self) -> tuple[type[Exception], ...]:
        return (OSError,)

    def _describe_error(self, error: BaseException) -> str:
        return str(error)

    def _get_encoding_hint(self) -> str:
        return "save it as UTF-8"
