"""Formatting a recipe's Pydantic validation errors with file names, line numbers and recipe keys."""

import json
from collections.abc import Iterator, Mapping
from typing import Any, Literal, TypeAliasType, get_args, get_origin

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from corpusgen.builder.yaml_loader import KeyPath, YamlDocument
from corpusgen.errors import format_unknown_name_error
from corpusgen.transforms.base import Step
from corpusgen.transforms.registry import resolve_step_class

_MAX_REPORTED_ERRORS = 10

_EXPECTATIONS = {
    "dict_type": "must be a mapping, such as {{key: value}}",
    "model_type": "must be a mapping, such as {{key: value}}",
    "tuple_type": "must be a list, such as [one, two]",
    "list_type": "must be a list, such as [one, two]",
    "string_type": "must be a string; put it in quotes",
    "float_type": "must be a number, such as 0.1",
    "int_type": "must be an integer",
    "bool_type": "must be true or false",
    "too_short": "must not be empty",
    "less_than_equal": "must be at most {le:g}",
    "greater_than_equal": "must be at least {ge:g}",
    "greater_than": "must be above {gt:g}",
}


def format_validation_errors(
    error: ValidationError, model: type[BaseModel], document: YamlDocument, file_name: str, context: Mapping[str, Any]
) -> str:
    """Return one `file:line: message` line for each independent error that `model` found in `document`."""
    details = error.errors()
    possible_causes = details[: _MAX_REPORTED_ERRORS * 2]
    independent = [detail for detail in details if not any(_is_caused_by(detail, other) for other in possible_causes)]
    messages = sorted(
        # A set, because each level of a sweep repeats the errors of its steps.
        {
            (document.get_line_number(detail["loc"]), _format_error(detail, model, context))
            for detail in independent[:_MAX_REPORTED_ERRORS]
        }
    )
    return "\n".join(f"{file_name}:{line_number}: {message}" for line_number, message in messages)


def _is_caused_by(detail: ErrorDetails, other: ErrorDetails) -> bool:
    """Return whether `detail` is a side effect: a misspelled key is also missing, and an invalid list also empty."""
    if detail["type"] == "missing":
        return other["type"] == "extra_forbidden" and other["loc"][:-1] == detail["loc"][:-1]
    return detail["type"] == "too_short" and other is not detail and other["loc"][: len(detail["loc"])] == detail["loc"]


def _format_error(detail: ErrorDetails, model: type[BaseModel], context: Mapping[str, Any]) -> str:
    key_path, error_type, value, limits = detail["loc"], detail["type"], detail["input"], detail.get("ctx", {})
    keys = [key for key in key_path if isinstance(key, str) and key != "[key]"]
    if error_type == "extra_forbidden":
        models = _find_models_for_key_path(model, key_path[:-1], context)
        valid_keys = [key for parent in models for key in getattr(parent, "model_fields", ())]
        return format_unknown_name_error("key", key_path[-1], valid_keys)
    if error_type == "missing":
        return f'"{key_path[-1]}" is missing'
    if error_type == "value_error":
        return str(limits["error"])
    key = keys[-2] if key_path[-1:] == ("[key]",) else keys[-1]
    if error_type == "literal_error" and isinstance(value, str):
        options = [option.strip("' ") for option in limits["expected"].replace(" or ", ",").split(",")]
        if value not in options:
            return f"{key}: {format_unknown_name_error('name', value, options)}"
    if error_type in _EXPECTATIONS:
        expectation = _EXPECTATIONS[error_type].format_map(limits)
    else:
        expectation = detail["msg"].replace("Input should", "must")
    if isinstance(value, dict | list | tuple):
        return f'"{key}" {expectation}'
    return f'"{key}" is {json.dumps(value, ensure_ascii=False, default=str)[:80]}, but {expectation}'


def _find_models_for_key_path(model: type[BaseModel], key_path: KeyPath, context: Mapping[str, Any]) -> list[Any]:
    """Return the model classes that can validate the value at `key_path`."""
    models: list[Any] = [model]
    for previous_key, key in zip(("", *key_path), key_path, strict=False):
        if Step in models:
            # The key under `configs` is a config name; a step name follows a list index.
            if isinstance(previous_key, int) and isinstance(key, str):
                models = [resolve_step_class(key, context)]
        elif fields := [parent.model_fields[key] for parent in models if key in parent.model_fields]:
            models = [nested for field in fields for nested in _iter_nested_models(field.annotation)]
    return models


def _iter_nested_models(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, TypeAliasType):
        yield from _iter_nested_models(annotation.__value__)
    elif isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    elif get_origin(annotation) is not Literal:
        for argument in get_args(annotation):
            yield from _iter_nested_models(argument)
