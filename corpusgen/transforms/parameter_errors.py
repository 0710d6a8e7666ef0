"""Conversion of pydantic validation errors to `UserError`, for steps and pipelines created in Python."""

import reprlib
from collections.abc import Callable, Iterable

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from corpusgen.errors import UserError, format_unknown_name_error

type Location = tuple[int | str, ...]

_MAX_REPORTED_ERRORS = 10


def to_user_error(
    error: ValidationError, subject: str, get_field_names: Callable[[Location], Iterable[str]]
) -> UserError:
    """Convert a validation error to a `UserError` with one line per invalid value.

    Args:
        error: The error that pydantic raised.
        subject: The name of the validated object, which prefixes each location.
        get_field_names: Returns the valid parameter names of the model at a location.

    Returns:
        The error to raise.
    """
    details = error.errors()
    # A tuple whose only items are invalid is also reported as too short.
    details = [detail for detail in details if detail["type"] != "too_short"] or details
    return UserError("\n".join(_format_detail(one, subject, get_field_names) for one in details[:_MAX_REPORTED_ERRORS]))


def _format_detail(detail: ErrorDetails, subject: str, get_field_names: Callable[[Location], Iterable[str]]) -> str:
    location = detail["loc"]
    if detail["type"] == "extra_forbidden" and (field_names := list(get_field_names(location[:-1]))):
        location, message = location[:-1], format_unknown_name_error("parameter", location[-1], field_names)
    elif detail["type"] == "value_error":
        message = str(detail["ctx"]["error"])
    elif detail["type"] == "missing":
        message = "this parameter is required"
    else:
        message = f"{detail['msg'].replace('Input should', 'must')}, got {reprlib.repr(detail['input'])}"
    path = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in location if part != "[key]")
    return f"{subject}{path}: {message}"
