"""Conversion from the current spelling (1993) to the norms of 1953 and 1965."""

import re
from functools import lru_cache
from typing import Literal

type Norm = Literal[1953, 1965]

_FORMS_OF_A_FI = frozenset({"sunt", "suntem", "sunteți"})
# The lookahead for d excludes gerunds: cromând and îndrumând contain the root's letters but are unrelated to it.
_NATIONAL_ROOT = re.compile("(?<=r[ou]m)â(?=n(?!d))")
# No Romanian word starts with â, has it after ch or gh, or has French accents: âge, châssis, gâteau, théâtre.
_FRENCH = re.compile("^â|[cg]hâ|âteau|[éèêëôûç]")


@lru_cache(maxsize=1 << 16)
def respell_word(word: str, norm: Norm) -> str:
    """Convert a word to an older spelling norm.

    The 1953 norm writes î for every â, and sînt, sîntem, sînteți. The 1965 norm also does, except that it retains â in
    the root *român*.

    Args:
        word: A word in the current spelling.
        norm: The year of the norm.

    Returns:
        The converted word, with the same length and case.
    """
    lowercase = word.replace("İ", "I").lower()
    if lowercase in _FORMS_OF_A_FI:
        changed_indices = {1}
    elif _FRENCH.search(lowercase):
        return word
    else:
        changed_indices = {index for index, letter in enumerate(lowercase) if letter == "â"}
        if norm == 1965:
            changed_indices -= {root.start() for root in _NATIONAL_ROOT.finditer(lowercase)}
    return "".join(
        ("Î" if old.isupper() else "î") if index in changed_indices else old for index, old in enumerate(word)
    )
