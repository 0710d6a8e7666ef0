"""Selection of the column of a prediction or gold file that holds the texts."""

from collections.abc import Iterable, Sequence

from corpusgen.errors import UserError

KEY_COLUMNS = ("id", "doc_id")
# The columns of a dataset, and the names that pandas gives to its index.
_RESERVED_NAMES = {
    *("id", "doc_id", "source", "input", "target", "clean", "edits", "protected", "split"),
    *("", "unnamed: 0", "__index_level_0__"),
}


class ColumnFinder:
    """Finds the text column among `accepted_names`.

    A name after the first that is not a dataset column is selected only if it is the file's only unreserved column.
    """

    def __init__(self, accepted_names: Sequence[str]) -> None:
        self._accepted_names = [name.lower() for name in accepted_names]
        self._previous: tuple[tuple[str, ...], list[str | None]] | None = None
        self.visited_names: set[str] = set()
        """Every column name so far, in lower case."""

    def count_columns(self, names: list[str]) -> int:
        """Return the number of recognized names in a row, or 0 if none is an accepted name of the text column."""
        keys = {name.strip().lower() for name in names}
        return 0 if keys.isdisjoint(self._accepted_names) else len(keys & {*self._accepted_names, *KEY_COLUMNS})

    def find_columns(self, names: Iterable[str], location: str) -> list[str | None]:
        """Return the names of the text, id and document id columns in a header or record.

        Raises:
            UserError: The text column is missing or ambiguous, or differs from that of an earlier record.
        """
        names = tuple(names)
        if self._previous is None or self._previous[0] != names:
            self._previous = names, self._match_names(names, location)
        return self._previous[1]

    def _match_names(self, names: Sequence[str], location: str) -> list[str | None]:
        primary_name = self._accepted_names[0]
        for name in names:
            # With a padded header, it is undecidable whether the spaces in the rows belong to the texts.
            if name != name.strip() and name.strip().lower() in (primary_name, *KEY_COLUMNS):
                raise UserError(
                    f'{location}: remove the spaces from the column name "{name}", and any that pad its values'
                )
        self.visited_names.update(map(str.lower, names))
        # Earlier records count too: where a system failed, a record may contain only its input.
        unreserved = self.visited_names - _RESERVED_NAMES
        reserved = (name for name in self._accepted_names if name in self.visited_names and name in _RESERVED_NAMES)
        column = next(reserved, primary_name)
        if column not in self.visited_names and len(unreserved) == 1 and unreserved <= {*self._accepted_names}:
            [column] = unreserved
        matches = [[name for name in names if name.lower() == key] for key in (column, *KEY_COLUMNS)]
        for duplicates in matches:
            if len(duplicates) > 1:
                raise UserError(f'{location}: two columns are called "{duplicates[0]}"; keep one')
        if not matches[0]:
            listing = ", ".join(f'"{name[:40]}"' for name in names[:10]) or "none"
            hint = "" if primary_name in _RESERVED_NAMES else ", or give its name with --column"
            raise UserError(f'{location}: no column "{column}" (found: {listing}); rename one{hint}')
        if self._previous and (earlier := self._previous[1][0] or "").lower() != column:
            raise UserError(
                f'{location}: the text is under "{column}", and earlier under "{earlier}"; use one name throughout'
            )
        return [match[0] if match else None for match in matches]
