"""Recognition of the header row of a table that may start with title rows."""

from collections.abc import Callable, Sequence

HEADER_SEARCH_ROWS = 30

type ColumnCounter = Callable[[list[str]], int]
"""Returns the number of recognized column names in a row, or 0 if the text column is not among them."""


def strip_trailing_blanks(fields: list[str]) -> list[str]:
    """Return `fields` without the blank fields at its end."""
    while fields and not fields[-1].strip():
        fields = fields[:-1]
    return fields


def is_plausible_header(preceding_rows: Sequence[list[str]], names: list[str], count_columns: ColumnCounter) -> bool:
    """Return whether `names` can be the header, so that `preceding_rows` are titles and not data.

    Args:
        preceding_rows: The rows before the candidate, without trailing blank fields.
        names: The fields of the candidate, without trailing blank fields.
        count_columns: The function that recognizes column names.
    """
    if not any(preceding_rows):
        return True
    if not names or any(map(_is_sentence, names)):
        return False
    wide_row_count = sum(len(row) >= len(names) for row in preceding_rows)
    if wide_row_count == 0:
        return True
    # One title can be as wide as the table if it contains the delimiter. It can also be the real header.
    has_evidence = not preceding_rows[-1] or count_columns(names) > 1
    return wide_row_count == 1 and has_evidence and not any(name.strip().isdigit() for name in names)


def _is_sentence(field: str) -> bool:
    return len(field.split()) > 2 and field.rstrip().endswith((".", "!", "?", "…"))
