"""The eight scores of the InnoComp study of prompted models (Nadăș and Dioșan), for comparison with its tables."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from corpusgen.arrays.arrow_input import Strings
from corpusgen.scoring.metrics.chunks import PredictedStrings, ScoringChunk, iter_chunks, validate_string_column
from corpusgen.scoring.metrics.normalize import compute_distances, normalize_column

NAMES = tuple(f"{kind}_{case}_{level}" for kind in ("RA", "RER") for level in ("CL", "WL") for case in ("CS", "CI"))


def innocomp_scores(
    targets: Strings, predictions: PredictedStrings, *, fold_cedillas: bool = False
) -> dict[str, float | None]:
    """Compute the InnoComp scores, each a mean over trimmed rows. Higher is better for all eight.

    Args:
        targets: The correct texts. Rows with a blank target are skipped.
        predictions: The system's outputs. A missing prediction counts as an empty string.
        fold_cedillas: Whether to treat ş and ţ as ș and ț.

    Returns:
        The scores `{RA,RER}_{CS,CI}_{CL,WL}`, each None if every target is blank.

    Raises:
        UserError: An argument is not a column of strings, or the row counts differ.
    """
    column = validate_string_column("targets", targets)
    return compute_innocomp_means(iter_chunks(column, column, predictions), fold_cedillas)


def compute_innocomp_means(chunks: Iterable[ScoringChunk], fold_cedillas: bool) -> dict[str, float | None]:
    """Return the result of `innocomp_scores` for rows that are already chunked."""
    sums: Counter[str] = Counter()
    row_count = 0
    for chunk in chunks:
        columns = (normalize_column(column, fold_cedillas).to_list() for column in (chunk.targets, chunk.predictions))
        trimmed_pairs = zip(*(map(str.strip, column) for column in columns), strict=True)
        if pairs := [pair for pair in trimmed_pairs if pair[0]]:
            row_count += len(pairs)
            sums.update(dict(_sum_scores(*zip(*pairs, strict=True))))
    return {name: sums[name] / row_count if row_count else None for name in NAMES}


def _sum_scores(*columns: Sequence[str]) -> Iterator[tuple[str, float]]:
    from rapidfuzz.distance import Hamming
    from rapidfuzz.process import cpdist

    for case, texts in (("CS", columns), ("CI", [[row.lower() for row in rows] for rows in columns])):
        for level, (targets, outputs) in (("CL", texts), ("WL", [[row.split() for row in rows] for rows in texts])):
            lengths, output_lengths = (np.array([len(row) for row in rows]) for rows in (targets, outputs))
            mismatches = cpdist(targets, outputs, scorer=Hamming.distance, dtype=np.int64)
            yield f"RA_{case}_{level}", float(np.sum((1 - mismatches / lengths)[lengths == output_lengths]))
            yield f"RER_{case}_{level}", float(np.sum(1 - compute_distances(targets, outputs) / lengths))
