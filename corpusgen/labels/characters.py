"""Conversion between (input, target) pairs and one class label per character."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike, NDArray

from corpusgen.arrays.arrow_input import Strings
from corpusgen.arrays.kernels import Positions
from corpusgen.arrays.texts import Texts
from corpusgen.errors import UserError
from corpusgen.labels.classes import CLASS_COUNT, IGNORE_INDEX, KEEP_CLASS, decode_classes, encode_classes
from corpusgen.romanian.letters import BASE, MARKED_LETTERS, membership

_IS_STANDARD_LETTER = membership(MARKED_LETTERS + "aistAIST")


def encode_labels(inputs: Strings, targets: Strings) -> list[NDArray[np.int64]]:
    """Return one label for each character of each input.

    Each form of a, i, s and t has class 0 (no mark), 1 (ă, î, ș or ț), 2 (â) or `KEEP_CLASS`. Every other character has
    `IGNORE_INDEX`, and so does a letter whose target is a different foreign letter (a for á), which no class selects.

    Args:
        inputs: The noisy texts, as a list or a column.
        targets: The same texts with the correct marks.

    Returns:
        One array per row, with the length of its input.

    Raises:
        UserError: The numbers of rows differ, or a target differs from its input in more than marks.
    """
    texts = Texts.from_arrow(inputs)
    labels = encode_flat_labels(texts, Texts.from_arrow(targets))
    return [labels[start:end] for start, end in pairwise(texts.offsets.tolist())]


def decode_labels(inputs: Strings, labels: Sequence[ArrayLike]) -> list[str]:
    """Apply character labels to their inputs. This is the inverse of `encode_labels`.

    Only the forms of a, i, s and t change, so the labels can be a model's unfiltered predictions.

    Args:
        inputs: The noisy texts, as a list or a column.
        labels: One sequence of integers per row, or a padded matrix. Labels past the end of a row are ignored.

    Returns:
        The restored texts, each with the length of its input.

    Raises:
        UserError: The numbers of rows differ, a row has fewer labels than characters, or a label is not a class.
    """
    texts = Texts.from_arrow(inputs)
    check_row_count("labels", len(labels), texts)
    flat_labels = np.empty(len(texts.codes), dtype=np.int64)
    for row, (start, end) in enumerate(pairwise(texts.offsets.tolist())):
        row_labels = np.asarray(labels[row])
        if row_labels.ndim != 1 or len(row_labels) < end - start or (end > start and row_labels.dtype.kind not in "iu"):
            raise UserError(
                f"labels[{row}] must have an integer for each of the row's {end - start} characters, "
                f"got {row_labels.dtype} values of shape {row_labels.shape}"
            )
        flat_labels[start:end] = row_labels[: end - start]
    return decode_flat_labels(texts, flat_labels)


def encode_flat_labels(inputs: Texts, targets: Texts) -> Positions:
    """Return the labels of `encode_labels` for all rows, concatenated."""
    check_row_count("targets", len(targets), inputs)
    invalid_rows = np.flatnonzero(inputs.lengths != targets.lengths)
    if not len(invalid_rows):
        changed = np.flatnonzero(inputs.codes != targets.codes)
        input_bases, target_bases = BASE[inputs.codes[changed]], BASE[targets.codes[changed]]
        invalid_rows = inputs.find_rows(changed[(input_bases == 0) | (input_bases != target_bases)])
    if len(invalid_rows):
        raise UserError(
            f"row {invalid_rows[0]} of targets differs from its input in more than marks; "
            'pass the column "target", not "clean"'
        )
    labels = np.full(len(inputs.codes), IGNORE_INDEX, dtype=np.int64)
    positions = np.flatnonzero(BASE[inputs.codes])
    letters = targets.codes[positions]
    foreign_labels = np.where(letters == inputs.codes[positions], KEEP_CLASS, IGNORE_INDEX)
    labels[positions] = np.where(_IS_STANDARD_LETTER[letters], encode_classes(letters), foreign_labels)
    return labels


def decode_flat_labels(inputs: Texts, labels: Positions) -> list[str]:
    """Return the texts of `decode_labels` for the concatenated labels of all rows."""
    positions = np.flatnonzero((BASE[inputs.codes] != 0) & (labels != IGNORE_INDEX))
    classes = labels[positions]
    if len(invalid := classes[(classes < 0) | (classes >= CLASS_COUNT)]):
        raise UserError(f"a label must be from 0 to {CLASS_COUNT - 1}, or {IGNORE_INDEX}, got {invalid[0]}")
    codes = inputs.codes.copy()
    codes[positions] = decode_classes(inputs, positions, classes)
    return Texts(codes, inputs.offsets).to_list()


def check_row_count(name: str, row_count: int, inputs: Texts) -> None:
    """Raise `UserError` unless the argument `name` has as many rows as `inputs`."""
    if row_count != len(inputs):
        raise UserError(f"{name} has {row_count} rows, but inputs has {len(inputs)}")
