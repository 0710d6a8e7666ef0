"""A conformance test for custom noise steps: `check_transform(MyNoise())`."""

import json
import math
import pickle
import random
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import pyarrow as pa

from corpusgen.arrays.texts import Texts
from corpusgen.arrays.unicode import PROPERTIES, WORD
from corpusgen.errors import UserError
from corpusgen.resources import CORPUS_DIRECTORY
from corpusgen.text.apply import TransformError, filter_permitted_edits
from corpusgen.text.batch import Batch
from corpusgen.text.edits import DELETE, RESPELL, SWAP
from corpusgen.text.invariants import find_row_violations
from corpusgen.transforms import Pipeline, Tally, Transform

__all__ = ["check_transform"]

_EDGE_CASE_TEXTS = (
    "",
    " ",
    "ț",
    "Ține\tminte:\r\nșase… șapte\u2028și opt\u00a0!",
    "În Straße, la İzmir: café, 5 m², 汉字.",
    "Familia 👨‍👩‍👧 și steagul 🇷🇴, q\u0301 s\u0326i t\u0327ara\u0306.",
    "Ştefan Țăranu scrie `ține_minte()` pe https://exemplu.ro/știri, (ana@exemplu.ro).",
    "sfârșit" * 60,
)
_SEED = 7


def check_transform(transform: Transform, texts: Sequence[str] | None = None, *, letters_only: bool = False) -> None:
    """Check that a transform is deterministic, independent of batching, meets its rate, and keeps the row invariants.

    Args:
        transform: The step instance to check.
        texts: The texts to run it on, in addition to built-in edge cases. The default is the bundled corpus.
        letters_only: Whether to also check that it neither changes nor inserts spaces, digits or punctuation.

    Raises:
        AssertionError: A check failed. The message names the check and, where there is one, the failing row.
        UserError: `transform` is not a `Transform` instance, or `texts` is a single string.
    """
    if not isinstance(transform, Transform):
        raise UserError(f"transform must be a Transform instance, such as MyNoise(), got {transform!r}")
    if isinstance(texts, str):
        raise UserError("texts must be a list of strings, got one string; write [text]")
    rows = [*(_load_bundled_corpus() if texts is None else texts), *_EDGE_CASE_TEXTS]
    pipeline, tally = Pipeline([transform], seed=_SEED), Tally()

    def assert_rule(condition: bool, violation: str) -> None:
        if not condition:
            raise AssertionError(f"{transform.name} {violation}")

    def assert_rows_equal(table: pa.Table, expected_table: pa.Table, violation: str) -> None:
        for actual, expected in zip(table.to_pylist(), expected_table.to_pylist(), strict=True):
            details = f"{actual['clean']!r} gave both {expected['input']!r} and {actual['input']!r}"
            assert_rule(actual == expected, f"{violation}: {details}")

    with _seed_global_generators(1):
        batch = pipeline.create_batch(Texts.from_strings(rows))
        batch_snapshot, generator_snapshot = _snapshot_batch(batch), _snapshot_global_generators()
        try:
            edits = filter_permitted_edits(batch, transform.propose(batch, batch.create_random(_SEED)), transform.name)
        except TransformError as error:
            raise AssertionError(str(error)) from error
        assert_rule(_snapshot_batch(batch) == batch_snapshot, "modifies the batch, but may only return edits")
        assert_rule(
            _snapshot_global_generators() == generator_snapshot, "uses a global generator; use the `random` argument"
        )
        table = pipeline.batch(rows, tally=tally)

    for violation in find_row_violations(table):
        assert_rule(False, f"violates a row invariant on {rows[violation.row]!r}: {violation.message}")
    assert_rule(
        transform.respells_targets or not np.any(edits.operations == RESPELL),
        "respells targets, but its `respells_targets` is False",
    )
    if letters_only:
        positions = np.append(
            edits.positions[edits.operations <= DELETE], edits.positions[edits.operations == SWAP] + 1
        )
        codes = np.append(batch.input.codes[positions], edits.codes[~np.isin(edits.operations, (SWAP, DELETE))])
        for code in codes[PROPERTIES[codes] & WORD == 0]:
            assert_rule(False, f"changes or inserts {chr(code)!r}, which is not a letter")

    with _seed_global_generators(2):
        assert_rows_equal(pipeline.batch(rows), table, "gives different noise on a second run")
    assert_rows_equal(pipeline.batch(rows[::-1]), table[::-1], "depends on the order of rows")
    for start, end in ((0, 0), (0, 1), (len(rows) // 2, len(rows)), (len(rows) - 2, len(rows) - 1)):
        assert_rows_equal(pipeline.batch(rows[start:end]), table[start:end], "depends on the other rows of its batch")

    for entry in tally.report():
        if entry["requested"] is not None and entry["units"]:
            expected_count = entry["requested"] * entry["units"]
            # Four Poisson standard deviations, plus 10% for noise that is correlated within a row or document.
            tolerance = 0.1 * expected_count + 4 * math.sqrt(expected_count)
            rates = f"{entry['realised']:.4f} of {entry['unit']}, but {entry['requested']:g} was requested"
            assert_rule(abs(entry["altered"] - expected_count) <= tolerance, f"misses its rate: it alters {rates}")


def _load_bundled_corpus() -> list[str]:
    lines = (line for path in sorted(CORPUS_DIRECTORY.glob("*.jsonl")) for line in path.read_bytes().splitlines())
    return [json.loads(line)["text"] for line in lines]


def _snapshot_batch(batch: Batch) -> list[bytes]:
    texts = (array for column in (batch.input, batch.target, batch.clean) for array in (column.codes, column.offsets))
    spans = batch.spans.start, batch.spans.end, batch.spans.kind, batch.spans.frozen
    return [array.tobytes() for array in (*texts, *spans, batch.edit_permissions, batch.origin, batch.changed_by)]


def _snapshot_global_generators() -> bytes:
    return pickle.dumps((random.getstate(), np.random.get_state()))  # noqa: NPY002


@contextmanager
def _seed_global_generators(seed: int) -> Iterator[None]:
    """Seed the global Python and NumPy generators, and restore their previous states on exit."""
    python_state, numpy_state = random.getstate(), np.random.get_state()  # noqa: NPY002
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002
    try:
        yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)  # noqa: NPY002
