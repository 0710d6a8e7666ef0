"""The reasons for which a row is dropped."""

from enum import IntEnum, auto


class DropReason(IntEnum):
    """The drop reason of a row, in order of precedence. `KEPT` marks a retained row."""

    KEPT = 0
    MALFORMED = auto()
    EMPTY = auto()
    TOO_LONG = auto()
    MOJIBAKE = auto()
    MARKUP = auto()
    NOT_ROMANIAN = auto()
    NO_WORDS = auto()
    OLD_SPELLING = auto()
    MISSING_MARKS = auto()
    HALF_MARKED = auto()
    WRONG_MARKS = auto()
    OLD_SPELLING_DOCUMENT = auto()
    UNDERMARKED_DOCUMENT = auto()
    UNKNOWN_TARGET = auto()
    DOCUMENT_LIMIT = auto()
    DUPLICATE = auto()
    NEAR_DUPLICATE = auto()

    @property
    def label(self) -> str:
        """The lowercase name, as stored in manifests and reports."""
        return self.name.lower()
