"""Detection of invisible characters that have no function in their context."""

from collections.abc import Iterator

import regex


def _join_code_range(first: int, last: int) -> str:
    return "".join(map(chr, range(first, last + 1)))


_ALWAYS_REMOVED = "\N{SOFT HYPHEN}\N{ZERO WIDTH SPACE}\N{ZERO WIDTH NO-BREAK SPACE}" + _join_code_range(0x2060, 0x2064)
_JOINERS = "\N{ZERO WIDTH JOINER}\N{ZERO WIDTH NON-JOINER}\N{COMBINING GRAPHEME JOINER}"
_SELECTORS = _join_code_range(0xFE00, 0xFE0F) + _join_code_range(0xE0020, 0xE007F)
_DIRECTIONS = "\u200e\u200f\u061c" + _join_code_range(0x202A, 0x202E) + _join_code_range(0x2066, 0x2069)
_MARKS_BELOW = "\N{COMBINING CEDILLA}\N{COMBINING COMMA BELOW}"

REMOVABLE_CHARACTERS = _ALWAYS_REMOVED + _JOINERS + _SELECTORS + _DIRECTIONS + _MARKS_BELOW

# Joiners and selectors are functional after emoji, mathematical symbols and the letters of other scripts.
_SHAPED = r"[[\p{Extended_Pictographic}\p{S}\p{L}\p{M}‼⁉〰〽]--[\p{Latin}\p{ASCII}\p{Inherited}]]"
_KEYCAP = "[0-9#*]\ufe0f"
_REMOVABLE = regex.compile(
    rf"(?:{_SHAPED}[\p{{M}}{_JOINERS}{_SELECTORS}]*+|{_KEYCAP})(*SKIP)(*FAIL)"
    rf"|[şţŞŢșțȘȚ](?P<marks>\p{{M}}++)"
    rf"|[{_ALWAYS_REMOVED}{_JOINERS}{_SELECTORS}{_DIRECTIONS}]",
    regex.VERSION1,
)
_RIGHT_TO_LEFT = regex.compile(r"[[\p{Bidi_Class=R}\p{Bidi_Class=AL}]&&\p{L}]", regex.VERSION1)


def find_removable_positions(row: str) -> Iterator[int]:
    """Yield the positions of nonfunctional invisible characters, and of duplicate marks under ș or ț, in an NFC row."""
    retained = _DIRECTIONS if _RIGHT_TO_LEFT.search(row) else ""
    for match in _REMOVABLE.finditer(row):
        if match["marks"]:
            yield from (position for position in range(*match.span("marks")) if row[position] in REMOVABLE_CHARACTERS)
        elif match[0] not in retained:
            yield match.start()
