"""The `one_of` step."""

from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from corpusgen.transforms.base import Step
from corpusgen.transforms.parameters import Weight
from corpusgen.transforms.registry import AnyStep


class Choice(BaseModel):
    """A list of steps and its sampling weight."""

    model_config = ConfigDict(frozen=True, extra="forbid", use_attribute_docstrings=True, defer_build=True)

    steps: tuple[AnyStep, ...]
    weight: Weight = 1.0

    @model_validator(mode="before")
    @classmethod
    def _expand_shorthand(cls, value: Any) -> Any:
        if isinstance(value, cls) or (isinstance(value, dict) and value.keys() & cls.model_fields):
            return value
        return {"steps": value if isinstance(value, list | tuple) else [value]}


class OneOf(Step):
    """Apply one of several lists of steps to each row, sampled by weight."""

    choices: tuple[Choice, ...] = Field(min_length=1)
    """Each choice is a list of steps, or `{weight: 2, steps: [...]}`. An empty list leaves the row unchanged."""

    def __init__(self, choices: Sequence[object] = (), **parameters: Any) -> None:
        super().__init__(**parameters | {"choices": choices})

    # See `Step.__init__`.
    __init__.__pydantic_base_init__ = True  # type: ignore[attr-defined]

    @model_validator(mode="before")
    @classmethod
    def _expand_shorthand(cls, value: Any) -> Any:
        return {"choices": value} if isinstance(value, list) else value

    @field_validator("choices")
    @classmethod
    def _validate_weights(cls, choices: tuple[Choice, ...]) -> tuple[Choice, ...]:
        if not any(choice.weight for choice in choices):
            raise ValueError("at least one weight must be greater than 0")
        return choices
