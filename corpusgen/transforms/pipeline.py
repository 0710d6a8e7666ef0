"""`Pipeline`, which applies noise steps to texts and returns aligned rows."""

import operator
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa
from pydantic import TypeAdapter, ValidationError

from corpusgen.arrays.arrow_input import Strings, coerce_column, coerce_string_column, split_into_chunks
from corpusgen.arrays.hashing import compute_row_ids
from corpusgen.arrays.kernels import Codes, Mask
from corpusgen.arrays.randomness import RowRandom, sample_indices
from corpusgen.arrays.texts import Texts
from corpusgen.canonical.canonicalization import canonicalize_texts
from corpusgen.errors import UserError
from corpusgen.protect.protection import Protection
from corpusgen.text.apply import TransformError, apply_edits, filter_permitted_edits
from corpusgen.text.batch import Batch
from corpusgen.text.edits import Edits
from corpusgen.text.permissions import IMMUTABLE, MARKS_ONLY
from corpusgen.text.schema import Row
from corpusgen.text.serialization import build_row, build_table
from corpusgen.transforms.base import Step, Transform
from corpusgen.transforms.local_steps import get_code_entry
from corpusgen.transforms.one_of import OneOf
from corpusgen.transforms.order_validation import Steps, iterate_transforms
from corpusgen.transforms.parameter_errors import Location, to_user_error
from corpusgen.transforms.registry import STEPS, resolve_step_class, serialize_step
from corpusgen.transforms.statistics import StepStatistics, Tally

_DEFAULT_PROTECTION = Protection()


class Pipeline:
    """A sequence of noise steps. A row's result depends only on its text and document id, the steps and the seed.

    Args:
        steps: Step instances, or step names and mappings as in a recipe.
        seed: The default random seed.
        protect: A `Protection`, a mapping as under a recipe's `protect` key, or None to disable protection.

    Raises:
        UserError: A step, its parameters, the order of steps, `seed` or `protect` is invalid.
    """

    def __init__(
        self,
        steps: Iterable[Step | str | Mapping[str, Any]] = (),
        seed: int = 0,
        protect: Protection | Mapping[str, Any] | None = _DEFAULT_PROTECTION,
    ) -> None:
        if isinstance(steps, Step | str | Mapping) or not isinstance(steps, Iterable):
            raise UserError(f"steps must be a list of steps, as in Pipeline([Strip()]), got {type(steps).__name__}")
        try:
            self.steps = _create_steps_adapter().validate_python(tuple(steps))
        except ValidationError as error:
            raise to_user_error(error, "steps", _get_step_field_names) from None
        self.seed = _validate_seed(seed)
        try:
            self.protection = Protection.model_validate(
                {"frozen": (), "marks_only": ()} if protect is None else protect
            )
        except ValidationError as error:
            raise to_user_error(error, "protect", lambda _: Protection.model_fields) from None

    def __repr__(self) -> str:
        return f"Pipeline({list(self.steps)!r}, seed={self.seed}, protect={self.protection!r})"

    def __call__(
        self, text: str, *, doc_id: str | None = None, seed: int | None = None, noisy: str | None = None
    ) -> Row:
        """Apply the steps to one text.

        Args:
            text: The clean text.
            doc_id: The key of per-document random choices. The default is the row's id.
            seed: Overrides the pipeline's seed, for example with the epoch number.
            noisy: The real noisy version of `text`, for the `observed` step.

        Returns:
            The aligned row.

        Raises:
            UserError: `text` is not a string, or a step failed.
        """
        if not isinstance(text, str):
            raise UserError(f"text must be a string, got {type(text).__name__}; use .batch() for many texts")
        doc_ids = None if doc_id is None else Texts.from_string(str(doc_id))
        noisy_texts = None if noisy is None else Texts.from_string(str(noisy))
        return build_row(self.apply_steps(self.create_batch(Texts.from_string(text), doc_ids, noisy_texts), seed=seed))

    def batch(
        self,
        texts: Strings,
        *,
        doc_id: Strings | str | None = None,
        seed: int | None = None,
        noisy: Strings | None = None,
        tally: Tally | None = None,
    ) -> pa.Table:
        """Apply the steps to many texts. The rows equal those of one call per text.

        Args:
            texts: A list of strings, an Arrow or `datasets` column, or a polars or pandas Series.
            doc_id: One document id per text, or one for all texts. The default is each row's id.
            seed: Overrides the pipeline's seed, for example with the epoch number.
            noisy: The real noisy version of each text, for the `observed` step.
            tally: Accumulates each step's realized rate.

        Returns:
            A table with one aligned row per text.

        Raises:
            UserError: A column has a null, a non-string value or the wrong length, or a step failed.
        """
        column = coerce_string_column(texts)
        if doc_id is not None:
            ids = pa.repeat(doc_id, len(column)) if isinstance(doc_id, str | int) else coerce_column(doc_id)
            doc_id = ids.cast(pa.string()) if pa.types.is_integer(ids.type) else ids
        columns = [column, *(None if values is None else coerce_string_column(values) for values in (doc_id, noisy))]
        for name, values in zip(("texts", "doc_id", "noisy"), columns, strict=True):
            if values is not None and len(values) != len(column):
                raise UserError(f"{name} has {len(values)} rows, but texts has {len(column)}")
            if values is not None and values.null_count:
                raise UserError(f"row {values.is_null().index(True).as_py()} of {name} is null; expected a string")
        tables = []
        for rows in split_into_chunks(column):
            optional_columns = (None if values is None else Texts.from_arrow(values[rows]) for values in columns[1:])
            batch = self.create_batch(Texts.from_arrow(column[rows]), *optional_columns)
            tables.append(build_table(self.apply_steps(batch, tally, seed=seed)))
        return pa.concat_tables(tables)

    def create_batch(self, texts: Texts, doc_ids: Texts | None = None, noisy: Texts | None = None) -> Batch:
        """Canonicalize texts, and compute their row ids and protected spans.

        Args:
            texts: The raw texts.
            doc_ids: One document id per text. The default is each row's id.
            noisy: The real noisy version of each text.

        Returns:
            A batch to which no step has been applied.
        """
        clean, spans = canonicalize_texts(texts, self.protection)
        return Batch.from_texts(clean, self.protection.add_names(clean, spans), compute_row_ids(clean), doc_ids, noisy)

    def apply_steps(
        self,
        batch: Batch,
        tally: Tally | None = None,
        prefix_cache: dict[str, tuple[Batch, Tally]] | None = None,
        *,
        seed: int | None = None,
    ) -> Batch:
        """Apply the steps to a batch.

        Args:
            batch: Rows to which no step has been applied.
            tally: Accumulates each step's realized rate.
            prefix_cache: Stores the result of each prefix of the steps. Pipelines that receive the same `batch` and
                `prefix_cache` compute their common leading steps once.
            seed: Overrides the pipeline's seed.

        Returns:
            A new batch.

        Raises:
            UserError: A step failed or proposed invalid edits.
        """
        random = batch.create_random(self.seed if seed is None else _validate_seed(seed))
        for step_number, step in enumerate(self.steps, 1):
            if prefix_cache is None:
                batch = _apply_step(step, str(step_number), batch, None, random, tally)
                continue
            key = f"{random.scope} {self.steps[:step_number]!r}"
            if key not in prefix_cache:
                step_tally = Tally()
                prefix_cache[key] = _apply_step(step, str(step_number), batch, None, random, step_tally), step_tally
            batch, step_tally = prefix_cache[key]
            if tally is not None:
                tally.merge(step_tally)
        return batch

    def prepare(self) -> list[dict[str, Any]]:
        """Check the external dependencies of all steps.

        Returns:
            The manifest entry of each step that has external dependencies or was loaded from local code.

        Raises:
            UserError: A dependency is missing or unusable.
        """
        return [
            {"step": step.name, "position": position, **dependencies}
            for position, step in iterate_transforms(self.steps)
            if (dependencies := get_code_entry(step) | step.prepare())
        ]

    def serialize_steps(self) -> list[dict[str, Any]]:
        """Return the steps in recipe format, with every parameter."""
        return [serialize_step(step) for step in self.steps]


def format_step_scope(step: Step, position: int | str) -> str:
    """Return the random scope of `step` at `position`, which makes its random numbers independent of other steps'."""
    return f"{position}:{step.name}"


@cache
def _create_steps_adapter() -> TypeAdapter[tuple[Step, ...]]:
    return TypeAdapter(Steps)


def _get_step_field_names(location: Location) -> Iterable[str]:
    return resolve_step_class(str(location[-1])).model_fields if location[-1] in STEPS else ()


def _validate_seed(seed: int) -> int:
    try:
        return operator.index(seed)
    except TypeError:
        raise UserError(f"seed must be an integer, got {seed!r}") from None


def _replace_targets(batch: Batch, target_codes: Codes) -> Batch:
    """Return `batch` with `target_codes` outside protected spans, and attribute the changes to its last step."""
    changed = np.flatnonzero(target_codes != batch.target.codes)
    changed = changed[batch.edit_permissions[changed] & (IMMUTABLE | MARKS_ONLY) == 0]
    if not len(changed):
        return batch
    codes, changed_by, origins = batch.target.codes.copy(), batch.changed_by.copy(), batch.origin[changed]
    codes[changed], changed_by[origins[origins >= 0]] = target_codes[changed], len(batch.steps)
    return replace(batch, target=Texts(codes, batch.target.offsets), changed_by=changed_by)


def _apply_step(
    step: Step, position: str, batch: Batch, row_mask: Mask | None, random: RowRandom, tally: Tally | None
) -> Batch:
    """Apply `step` to the rows in `row_mask`, or to all rows if it is None."""
    name, step_random = step.name, random.enter_scope(format_step_scope(step, position))
    if step.p < 1:
        is_sampled = step_random.per_row("p") < step.p
        row_mask = is_sampled if row_mask is None else row_mask & is_sampled
    if isinstance(step, OneOf):
        choice_indexes = sample_indices([choice.weight for choice in step.choices], step_random.per_row("choice"))
        for index, choice in enumerate(step.choices):
            choice_mask = choice_indexes == index if row_mask is None else row_mask & (choice_indexes == index)
            for step_number, child in enumerate(choice.steps, 1):
                batch = _apply_step(child, f"{position}.{index + 1}.{step_number}", batch, choice_mask, random, tally)
        return batch
    if not isinstance(step, Transform):
        raise TransformError(f"{name} is not a Transform")
    masked_batch = batch if row_mask is None else batch.restrict_to_rows(row_mask)
    proposed = step.propose(masked_batch, step_random)
    if not isinstance(proposed, Edits):
        raise TransformError(f"{name}.propose must return Edits, got {type(proposed).__name__}")
    edits = filter_permitted_edits(masked_batch, proposed, name)
    result = apply_edits(batch, edits, name)
    if (target_codes := step.assign_targets(masked_batch, result)) is not None:
        result = _replace_targets(result, target_codes)
    if tally is not None:
        counts = *step.measure(masked_batch, result, edits), Counter(edits.counts)
        tally.merge(Tally({position: StepStatistics(name, step.unit, step.requested_rate, *counts)}))
    return result
