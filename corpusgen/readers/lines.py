"""Iteration over the lines of a text stream, in bounded memory."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO

MAX_RECORD_CHARACTERS = 5_000_000
"""The maximum length of a line or record, which exceeds that of the longest novels."""
BLOCK_CHARACTERS = 1 << 18
"""The approximate number of characters that a reader takes at a time."""


@dataclass(frozen=True)
class Malformed:
    """The placeholder for a record that could not be parsed."""

    problem: str


TOO_LONG = Malformed(f"the record has more than {MAX_RECORD_CHARACTERS:,} characters")


def read_blocks(stream: IO[str]) -> Iterator[tuple[int, str | Malformed]]:
    """Yield blocks of whole lines, each with the number of its first line. An overlong line yields `TOO_LONG`."""
    line_number = 1
    while block := stream.read(BLOCK_CHARACTERS):
        block += stream.readline(MAX_RECORD_CHARACTERS)
        last_line_start = block.rfind("\n", 0, -1) + 1
        if len(block) - last_line_start <= MAX_RECORD_CHARACTERS:
            yield line_number, block
            line_number += block.count("\n")
            continue
        if last_line_start:
            yield line_number, block[:last_line_start]
        line_number += block.count("\n", 0, last_line_start)
        yield line_number, TOO_LONG
        line_number += 1
        while block and not block.endswith("\n"):
            block = stream.readline(MAX_RECORD_CHARACTERS)


def read_lines(stream: IO[str]) -> Iterator[tuple[int, str | Malformed]]:
    """Yield numbered lines without their terminators. An overlong line yields `TOO_LONG`."""
    for first_number, block in read_blocks(stream):
        if isinstance(block, Malformed):
            yield first_number, block
        else:
            yield from enumerate(block.removesuffix("\n").split("\n"), first_number)


def is_blank(line: str | Malformed) -> bool:
    """Return whether `line` contains only whitespace."""
    return isinstance(line, str) and not line.strip()
