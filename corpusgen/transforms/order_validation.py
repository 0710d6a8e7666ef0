"""Validation of the order and number of a pipeline's steps."""

from collections.abc import Iterator, Sequence
from typing import Annotated

from pydantic import AfterValidator

from corpusgen.text.apply import MAX_STEPS
from corpusgen.transforms.base import Step, Transform
from corpusgen.transforms.one_of import OneOf
from corpusgen.transforms.registry import AnyStep


def iterate_transforms(steps: Sequence[Step], prefix: str = "") -> Iterator[tuple[str, Transform]]:
    """Iterate over all transforms in depth-first order, including those nested in `one_of`.

    Args:
        steps: The steps of a pipeline.
        prefix: The position of the enclosing choice, followed by a dot.

    Yields:
        Each transform's position, such as "2" or "2.1.3", and the transform.
    """
    for step_number, step in enumerate(steps, 1):
        if isinstance(step, OneOf):
            for choice_number, choice in enumerate(step.choices, 1):
                yield from iterate_transforms(choice.steps, f"{prefix}{step_number}.{choice_number}.")
        elif isinstance(step, Transform):
            yield f"{prefix}{step_number}", step


def _check_order(steps: Sequence[Step], preceding: list[Transform]) -> None:
    for step in steps:
        if isinstance(step, OneOf):
            for choice in step.choices:
                _check_order(choice.steps, preceding)
        elif isinstance(step, Transform):
            if step.must_be_first and preceding:
                raise ValueError(f'"{step.name}" would undo "{preceding[0].name}"; put "{step.name}" first')
            if step.respells_targets and (conflicts := [other.name for other in preceding if other.alters_marks]):
                raise ValueError(
                    f'"{step.name}" requires the marks that "{conflicts[0]}" alters; put it before that step'
                )
        preceding = [*preceding, *(transform for _, transform in iterate_transforms([step]))]


def _validate_steps(steps: tuple[Step, ...]) -> tuple[Step, ...]:
    if (step_count := len(list(iterate_transforms(steps)))) > MAX_STEPS:
        raise ValueError(f"a pipeline can have at most {MAX_STEPS} steps, got {step_count}")
    _check_order(steps, [])
    return steps


Steps = Annotated[tuple[AnyStep, ...], AfterValidator(_validate_steps)]
"""The field type of a pipeline's steps."""
