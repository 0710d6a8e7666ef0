"""Reporting of dropped rows."""

import json
from collections.abc import Iterator
from pathlib import Path

from corpusgen.corpus.chunk_store import read_table
from corpusgen.corpus.row_status import RowStatusTable
from corpusgen.corpus.statistics import compute_statistics
from corpusgen.filters.drop_reasons import DropReason


def iterate_dropped_rows(row_status: RowStatusTable) -> Iterator[dict[str, str]]:
    """Yield the `source`, `doc_id`, `reason` and `text` of each dropped row, in source order."""
    store = row_status.store
    for chunk in row_status.chunks:
        status = row_status.get_chunk_status(chunk)
        source = status.source_name
        for message in json.loads(store.get_path(chunk.name, "malformed").read_bytes()):
            yield {"source": source, "doc_id": "", "reason": DropReason.MALFORMED.label, "text": message}
        if reasons := status.drop_reasons[status.drop_reasons != DropReason.KEPT].tolist():
            path = store.get_path(chunk.name, "dropped")
            is_split = not store.get_path(chunk.name, "rows").exists()
            rows = read_table(path) if is_split else status.select_dropped_rows(status.read_rows(store))
            for doc_id, text, reason in zip(*rows.to_pydict().values(), reasons, strict=True):
                yield {"source": source, "doc_id": doc_id, "reason": DropReason(reason).label, "text": text}


def write_dropped_rows(row_status: RowStatusTable, path: Path) -> None:
    """Write the dropped rows of `row_status` to `path` as JSON Lines."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf-8", newline="\n") as file:
        file.writelines(json.dumps(row, ensure_ascii=False) + "\n" for row in iterate_dropped_rows(row_status))


def format_no_rows_error(row_status: RowStatusTable) -> str:
    """Return the error message for a corpus that has no retained row."""
    drops = compute_statistics(row_status).drops
    paths = ", ".join(source.source.display_path for source in row_status.sources)
    if not drops.keys() - {DropReason.EMPTY.label}:
        return f"{paths}: the source is empty; expected Romanian text"
    counts = ", ".join(f"{count:,} {reason}" for reason, count in drops.items())
    hint = "run `corpusgen audit` on the source to see examples"
    if DropReason.OLD_SPELLING.label in drops:
        hint += "; to accept the pre-1993 spelling, set `gate: {old_spelling: keep}` in the recipe"
    return f"{paths}: no row is left, as all were dropped ({counts}); {hint}"
