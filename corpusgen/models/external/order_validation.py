"""Detection of misordered outputs, which a row count cannot detect."""

from collections.abc import Sequence

from rapidfuzz import fuzz, process

from corpusgen.errors import UserError
from corpusgen.models.projection import fold_to_ascii

_MISMATCH_SIMILARITY, _MATCH_SIMILARITY = 70, 90
_MIN_OUTPUT_LENGTH = 8


def validate_output_order(name: str, rows: Sequence[str], outputs: Sequence[str | None]) -> None:
    """Raise `UserError` if an output is dissimilar to its input row and nearly equal to another row."""
    folded_rows = [*map(fold_to_ascii, rows)]
    for index, output in enumerate(fold_to_ascii(output or "") for output in outputs):
        if len(output) < _MIN_OUTPUT_LENGTH or fuzz.ratio(output, folded_rows[index]) >= _MISMATCH_SIMILARITY:
            continue
        if match := process.extractOne(output, folded_rows, scorer=fuzz.ratio, score_cutoff=_MATCH_SIMILARITY):
            raise UserError(
                f"{name}: output {index + 1} of a batch belongs to row {match[2] + 1} ({rows[match[2]][:60]!r}); "
                "it must write one output for each row, in order, and nothing else"
            )
