"""Selection of a document's markup format, and rejection of the formats that cannot be restored safely."""

import codecs
import re
from pathlib import PurePath
from typing import cast, get_args

from corpusgen.errors import UserError, format_unknown_name_error
from corpusgen.markup.registry import detect_markup_format
from corpusgen.text.markup_formats import MARKUP_EXTENSIONS, MarkupFormat

FORMATS: tuple[str, ...] = get_args(MarkupFormat.__value__)

_TEXT_FORMAT_EXTENSIONS = {
    "JSON": "json jsonl ndjson json5 jsonc geojson ipynb arb",
    "YAML": "yaml yml",
    "a gettext PO catalog": "po pot",
    "a translation catalog": "xlf xliff resx strings ftl properties",
    "a configuration file": "toml ini cfg conf env plist",
    "a table": "csv tsv conllu",
    "source code": """
        py pyi js mjs cjs jsx ts tsx vue svelte java kt scala c h cc cpp hpp cs go rs rb php pl lua r swift dart hs m
        sh bash zsh bat ps1 sql css scss less asm s pas svg sty cls diff patch
        """,
    "markup that corpusgen does not parse": "rst adoc asciidoc org typ textile wiki bib ass ssa",
}
_BINARY_FORMAT_EXTENSIONS = {
    "a PDF file": "pdf",
    "a DOCX file": "docx",
    "an office document": "doc odt rtf xls xlsx ods ppt pptx odp epub",
    "a compressed file": "zip gz bz2 xz zst 7z rar tar",
    "a binary file": "parquet png jpg jpeg gif webp tif tiff mp3 mp4 mo",
}
_TEXT_SIGNATURES = {
    "JSON": re.compile(r'\s*+(?:\[\s*+)?\{\s*+"[^"\n]*+"\s*+:|\s*+\[\s*+"[^"\n]*+"\s*+[,\]]'),
    "YAML": re.compile(r"%YAML |(?:---\s*\n)?(?:(?:#.*)?\r?\n)*+(?:[ \t]*+(?:- )?[a-z_][\w.-]*+:(?: .*|\r)?\n){4}"),
    "a gettext PO catalog": re.compile(r'(?:(?:#.*)?\r?\n)*+msg(?:id|ctxt) "'),
    "source code": re.compile(
        r"#!/|<\?php(?![\s\S]*\?>)|#include [<\"]|from [\w.]+ import [\w(*]|import [a-z][\w.]*+;?\r?\n|package [\w.]+;"
    ),
}
_BINARY_SIGNATURES = {
    b"%PDF-": "a PDF file",
    b"PK\x03\x04": "a ZIP container, such as a DOCX file",
    b"\xd0\xcf\x11\xe0": "an office document",
    b"{\\rtf": "an RTF document",
    b"\x1f\x8b": "a compressed file",
    b"\xfd7zXZ": "a compressed file",
    b"\x89PNG": "an image",
    b"\xff\xd8\xff": "an image",
    b"PAR1": "a Parquet file",
}


def validate_format(markup_format: str | None) -> MarkupFormat | None:
    """Return `markup_format`, or raise `UserError` if it is neither None nor one of `FORMATS`."""
    if markup_format is not None and markup_format not in FORMATS:
        raise UserError(format_unknown_name_error("format", str(markup_format), FORMATS))
    return cast("MarkupFormat | None", markup_format)


def get_extension_format(path: PurePath) -> MarkupFormat | None:
    """Return the markup format of a file name, or None if its extension is not that of a prose format."""
    return MARKUP_EXTENSIONS.get(path.suffix[1:].lower())


def check_extension(path: PurePath) -> None:
    """Raise `UserError` if the extension of `path` is that of a format that cannot be restored safely."""
    for formats, create_error in (
        (_TEXT_FORMAT_EXTENSIONS, _create_text_format_error),
        (_BINARY_FORMAT_EXTENSIONS, _create_binary_format_error),
    ):
        for description, extensions in formats.items():
            if path.suffix[1:].lower() in extensions.split():
                raise create_error(str(path), description)


def check_binary_signature(opening: bytes, name: str) -> None:
    """Raise `UserError` if the bytes that start the input `name` are those of a binary format or of UTF-16."""
    for signature, description in _BINARY_SIGNATURES.items():
        if opening.startswith(signature):
            raise _create_binary_format_error(name, description)
    if opening.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise UserError(f"{name} is encoded in UTF-16; convert it to UTF-8, as with `iconv -f utf-16 -t utf-8`")


def detect_format(opening: str, name: str) -> MarkupFormat:
    """Return the markup format of the input `name`, which starts with `opening` and has no known extension.

    Raises:
        UserError: The content is detected as JSON, YAML, a PO catalog or source code.
    """
    markup_format = detect_markup_format(opening)
    # Front matter is YAML or JSON, but prose follows it.
    has_front_matter = markup_format == "markdown" and re.search(r"\n(?:---|\})[ \t\r]*+\n\s*+[^\s{}\]-]", opening)
    for description, signature in _TEXT_SIGNATURES.items():
        if not has_front_matter and signature.match(opening.removeprefix("\ufeff")):
            raise _create_text_format_error(name, description)
    return markup_format


def _create_text_format_error(name: str, description: str) -> UserError:
    return UserError(
        f"{name} is {description}, in which restore cannot tell prose from keys and identifiers; "
        'restore the extracted strings instead, or set the format to "text" (--format text) if all of it is prose'
    )


def _create_binary_format_error(name: str, description: str) -> UserError:
    return UserError(f"{name} is {description}, which restore cannot rewrite; export its text as a UTF-8 file first")
