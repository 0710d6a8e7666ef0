"""Terminal output that escapes user text. Results go to standard output and progress to standard error."""

import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.console import Console

_CONTROL_CHARACTER = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def escape_control_characters(text: str) -> str:
    """Escape control characters other than line feeds, so that a terminal does not interpret them.

    Args:
        text: Untrusted text.

    Returns:
        The text with each control character written as a Python escape sequence.
    """
    return _CONTROL_CHARACTER.sub(lambda match: ascii(match[0])[1:-1], text)


def create_console(*, stderr: bool = False) -> Console:
    """Create a Rich console with markup disabled.

    Args:
        stderr: Whether to write to standard error instead of standard output.

    Returns:
        The console, 200 columns wide if its output is not a terminal.
    """
    from rich.console import Console

    console = Console(stderr=stderr, markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = 200
    return console
