"""Substitutes for the marked letters, caused by fonts, encodings and typing habits."""

from typing import Literal

from corpusgen.romanian.letters import MARKED_LETTERS

type SubstituteKind = Literal[
    "cedilla", "look_alike", "digraph", "cp1250_mojibake", "utf8_mojibake", "question_mark", "detached_comma"
]
type Style = dict[str, str]


def _add_uppercase(style: Style) -> Style:
    return style | {letter.upper(): substitute.capitalize() for letter, substitute in style.items()}


_CEDILLA = _add_uppercase({"ș": "ş", "ț": "ţ"})

STYLES: dict[SubstituteKind, tuple[Style, ...]] = {
    "cedilla": (_CEDILLA,),
    "look_alike": tuple(_add_uppercase({"ă": look_alike}) for look_alike in "ãǎ"),
    "digraph": (_add_uppercase({"ș": "sh", "ț": "tz"}),),
    # CP1250 has only the cedilla forms, and its â and î are those of Latin-1.
    "cp1250_mojibake": (
        {letter: _CEDILLA.get(letter, letter).encode("cp1250").decode("latin-1") for letter in "ășțĂȘȚ"},
    ),
    "utf8_mojibake": ({letter: letter.encode().decode("cp1252") for letter in MARKED_LETTERS},),
    "question_mark": (dict.fromkeys("șțȘȚ", "?"),),
    "detached_comma": (_add_uppercase({"ș": "s,", "ț": "t,"}),),
}
"""The styles of each kind. A style maps marked letters to their substitutes."""

INVERTED_BREVE = _add_uppercase({"â": "ȃ", "î": "ȋ"})
"""The look-alikes of â and î, which are much rarer than those of ă."""
