"""The instructions and chat messages that prompted models receive."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from corpusgen.errors import UserError, format_unknown_name_error
from corpusgen.models.restorer import Track

type FewShotExample = tuple[str, str]
"""An input and its expected output."""

_EXAMPLE_COUNTS = {"1-shot": 1, "2-shot": 2, "3-shot": 3}
PROMPT_STYLES = ("none", "bare", "verbose", *_EXAMPLE_COUNTS)
_PLACEHOLDER = re.compile(r"\{+\s*(text|input|row|sentence|source)?\s*\}+", re.IGNORECASE)

_BARE_INSTRUCTIONS = {
    "restore": "Put the diacritics into this Romanian text.",
    "normalize": "Correct the diacritics and the spelling of this Romanian text.",
}
_LETTERS = "Write ă, â, î, ș and ț wherever they belong, with a comma under ș and ț and never a cedilla."
_FORMAT = "Reply with the text alone. Do not translate it, answer it or comment on it."
_VERBOSE_INSTRUCTIONS = {
    "restore": (
        f"The Romanian text below may have missing or wrong diacritics. {_LETTERS} Copy everything else exactly: "
        f"case, spacing, punctuation, addresses, code, foreign words, and even typing mistakes. {_FORMAT}"
    ),
    "normalize": (
        f"The Romanian text below may have missing or wrong diacritics, typing mistakes or old spelling. {_LETTERS} "
        f"Put misspelt words right, in today's spelling. Keep the wording, addresses, code and foreign words. {_FORMAT}"
    ),
}


def get_example_count(style: str) -> int:
    """Return the number of few-shot examples in a prompt style."""
    return _EXAMPLE_COUNTS.get(style, 0)


@dataclass(frozen=True)
class Prompt:
    """An instruction and its few-shot examples, as `results.json` records them."""

    instruction: str
    shots: tuple[FewShotExample, ...] = ()

    @classmethod
    def from_style(cls, style: str, track: Track, examples: Sequence[FewShotExample] = ()) -> Self:
        """Create a prompt from one of `PROMPT_STYLES`, or from the path of a file that contains the instruction.

        Raises:
            UserError: `style` is unknown, or its file is not UTF-8 or contains a template placeholder.
        """
        if style in PROMPT_STYLES:
            instructions = {"none": "", "bare": _BARE_INSTRUCTIONS[track]}
            return cls(instructions.get(style, _VERBOSE_INSTRUCTIONS[track]), tuple(examples))
        if not Path(style).expanduser().is_file():
            message = format_unknown_name_error("prompt", style, PROMPT_STYLES)
            raise UserError(f"{message} (or pass a file that contains the instruction)")
        try:
            instruction = Path(style).expanduser().read_text(encoding="utf-8-sig").strip()
        except UnicodeDecodeError:
            raise UserError(f"{style} is not UTF-8 text; save it as UTF-8") from None
        if match := _PLACEHOLDER.search(instruction):
            raise UserError(f"{style} is not a template, because the row is appended to it; remove {match[0]}")
        return cls(instruction)

    def build_messages(self, row: str) -> list[dict[str, str]]:
        """Return the chat messages for `row`, with the examples as earlier turns.

        The instruction is part of the first user message, because some models accept no system message.
        """
        turns = [*(text for example in self.shots for text in example), row]
        if self.instruction:
            turns[0] = f"{self.instruction}\n\n{turns[0]}"
        return [{"role": "assistant" if index % 2 else "user", "content": turn} for index, turn in enumerate(turns)]
