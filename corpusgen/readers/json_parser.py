"""Parsing of JSON and JSON Lines, for sources and predictions."""

import json
from collections.abc import Iterator

from corpusgen.errors import UserError
from corpusgen.readers.files import InputFile
from corpusgen.readers.lines import Malformed, is_blank, read_blocks, read_lines

MAX_JSON_CHARACTERS = 30_000_000
"""The maximum length of a JSON document, which is parsed in memory."""

_EXCEEDS_PARSER_LIMITS = "the JSON is nested too deeply or has a number with too many digits"
_WHITESPACE = " \t\r\n"
# On a short line, `json.loads` spends more time around this call than in it.
_decode_prefix = json.JSONDecoder().raw_decode


def is_json_lines(file: InputFile) -> bool:
    """Return whether a JSON file has one value on each line.

    `datasets` and pandas write JSON Lines under the extension .json. The test is exact: in one JSON document, nothing
    follows a complete value.
    """
    if file.format == "jsonl":
        return True
    with file.open_text() as stream:
        lines = (line for _, line in read_lines(stream) if not is_blank(line))
        first_line = next(lines, None)
        if not isinstance(first_line, str) or next(lines, None) is None:
            return False
    return not isinstance(_parse_line(first_line), Malformed)


def parse_json_lines(file: InputFile) -> Iterator[list[tuple[int, object]]]:
    """Yield blocks of line numbers and values, with `Malformed` for an invalid line. Blank lines are skipped."""
    with file.open_text() as stream:
        for first_number, block in read_blocks(stream):
            yield parse_json_block(first_number, block)


def parse_json_block(first_number: int, block: str | Malformed) -> list[tuple[int, object]]:
    """Return the line number and the value of each non-blank line of a block from `read_blocks`."""
    if isinstance(block, Malformed):
        return [(first_number, block)]
    lines = enumerate(block.split("\n"), first_number)
    return [(line_number, _parse_line(line)) for line_number, line in lines if line and not line.isspace()]


def parse_json_document(file: InputFile) -> object:
    """Parse a file that holds one JSON value.

    Args:
        file: The file.

    Returns:
        The value, or an empty list if the file is blank.

    Raises:
        UserError: The file is not JSON, or is longer than `MAX_JSON_CHARACTERS`.
    """
    with file.open_text() as stream:
        text = stream.read(MAX_JSON_CHARACTERS + 1)
    if len(text) > MAX_JSON_CHARACTERS:
        raise UserError(
            f"{file}: a JSON file can have at most {MAX_JSON_CHARACTERS:,} characters; convert it to JSON Lines"
        )
    try:
        return [] if is_blank(text) else json.loads(text)
    except json.JSONDecodeError as error:
        raise UserError(f"{file}:{error.lineno}: not JSON ({error.msg}, column {error.colno})") from None
    except RecursionError, ValueError:
        raise UserError(f"{file}: {_EXCEEDS_PARSER_LIMITS}") from None


def _parse_line(line: str) -> object:
    try:
        value, end = _decode_prefix(line, len(line) - len(line.lstrip(_WHITESPACE)))
    except json.JSONDecodeError as error:
        if line.strip() == "[":
            return Malformed("not JSON Lines: the line opens a list, which belongs in a .json file")
        if line.startswith("\ufeff"):
            return Malformed("not JSON (the line starts with a byte order mark, as where two files were joined)")
        return Malformed(f"not JSON ({error.msg}, column {error.colno})")
    except RecursionError, ValueError:
        return Malformed(_EXCEEDS_PARSER_LIMITS)
    if end < len(line) and (extra := line[end:].lstrip(_WHITESPACE)):
        return Malformed(f"not JSON (Extra data, column {len(line) - len(extra) + 1})")
    return value
