"""Classification of the hyphen at the end of a line: discretionary (cuvân-tul) or orthographic (într-un)."""

from functools import cache

from corpusgen.romanian.lexicon import load_lexicon

DISCRETIONARY_HYPHENS = "\xad¬"
"""The soft hyphen, and the sign that OCR programs and Word's text export write for it."""
HYPHENS = "-\u2010" + DISCRETIONARY_HYPHENS

_ENCLITICS = frozenset(
    """
    a ai al am ar aș ați au e i l le lor lui mă mi n ne o s se și te ți ul ului un uri urile urilor vă
    """.split()  # noqa: SIM905
)
"""The pronouns, auxiliaries and articles that a hyphen attaches to the preceding word."""
_PROCLITICS = frozenset("c ce de dintr i într l le m mi n ne pe printr s și te ți v".split())  # noqa: SIM905
"""The words that a hyphen attaches to a following vowel."""
_MIN_FREQUENT_COUNT = 100
_TO_COMMA_BELOW = str.maketrans("şţ", "șț")


def is_discretionary_hyphen(left: str, hyphen: str, right: str) -> bool:
    """Return whether a line-end `hyphen` only divides one word into the letters `left` and `right`."""
    is_right_capitalized = right[0].isupper() and not left.isupper()
    left, right = (word.lower().translate(_TO_COMMA_BELOW) for word in (left, right))
    joined_count, *part_counts = (_load_word_counts().get(word, 0) for word in (left + right, left, right))
    # The lexicon also has rare misspellings that join two frequent words, such as "întrun".
    joined_count *= joined_count > 1 or min(part_counts) < _MIN_FREQUENT_COUNT
    has_clitic = right in _ENCLITICS or (left in _PROCLITICS and right[0] in "aăâeiîonu")
    if hyphen in DISCRETIONARY_HYPHENS:
        # Text that was extracted from a PDF has these for orthographic hyphens too.
        return bool(joined_count) or not ((has_clitic or is_right_capitalized) and min(part_counts))
    if is_right_capitalized:
        return False
    if has_clitic:
        return (min(len(left), len(right)) > 1 and joined_count > min(part_counts)) or not max(part_counts)
    # A compound consists of two words, or starts with a combining form such as socio-.
    is_compound = min(len(left), len(right)) > 2 and part_counts[1] and (part_counts[0] or left.endswith("o"))
    return bool(joined_count) or not is_compound


@cache
def _load_word_counts() -> dict[str, int]:
    lexicon = load_lexicon()
    return dict(zip(lexicon.words, (lexicon.lowercase_counts + lexicon.capitalized_counts).tolist(), strict=True))
