"""Word forms of modern Romanian and their corpus counts.

The counts come from running text, so they include some foreign words and misspellings: weight a form by its count.
`python -m scripts.lexicon` generates them, and `lexicon.md` credits the texts.
"""

import gzip
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

LEXICON_FILE = Path(__file__).with_name("lexicon.tsv.gz")


@dataclass(frozen=True, eq=False)
class Lexicon:
    """Word forms with their counts. A word is a maximal run of letters, so `într-o` counts as `într` and `o`."""

    words: list[str]
    """The distinct forms, sorted, in lowercase NFC with comma-below letters."""
    lowercase_counts: NDArray[np.int64]
    """The number of lowercase occurrences of each form."""
    capitalized_counts: NDArray[np.int64]
    """The number of capitalized occurrences of each form in the middle of a sentence."""


@cache
def load_lexicon(path: Path = LEXICON_FILE) -> Lexicon:
    """Load a lexicon file, once per process.

    Args:
        path: A file written by `scripts.lexicon`. The default is the bundled lexicon.

    Returns:
        The forms and their counts.
    """
    fields = gzip.decompress(path.read_bytes()).decode().split()
    return Lexicon(fields[3::3], np.array(fields[4::3], dtype=np.int64), np.array(fields[5::3], dtype=np.int64))
