"""The options that may follow a model spec, as in `openai:MODEL,prompt=bare,price=0.15/0.60`."""

import json
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, JsonValue, ValidationError

from corpusgen.errors import UserError

_NonNegativeFloat = Annotated[float, Field(ge=0, allow_inf_nan=False)]
_ShortText = Annotated[str, Field(min_length=1, max_length=200)]
_RESERVED_FIELDS = {"model", "messages", "stream", "n", "max_tokens", "max_completion_tokens", "temperature"}


def _split_price(value: object) -> object:
    if isinstance(value, str) and value.count("/") != 1:
        raise ValueError(
            "expected the prices of a million prompt tokens and a million response tokens, as in 0.15/0.60"
        )
    return value.split("/") if isinstance(value, str) else value


def _check_extra_fields(fields: dict[str, JsonValue]) -> dict[str, JsonValue]:
    if reserved := fields.keys() & _RESERVED_FIELDS:
        raise ValueError(f"corpusgen sets the field {min(reserved)} itself; use its setting, if it has one")
    return fields


def _nest_extra_fields(values: Mapping[str, object]) -> dict[str, Any]:
    """Move each `extra.a.b` entry to `["extra"]["a"]["b"]`, and parse its value as JSON if it is valid JSON."""
    nested: dict[str, Any] = {name: value for name, value in values.items() if not name.startswith("extra.")}
    for name in sorted(values.keys() - nested.keys()):
        *parents, field_name = name.split(".")
        fields = nested
        for parent in parents:
            previous = fields.get(parent)
            fields[parent] = dict(previous) if isinstance(previous, Mapping) else {}
            fields = fields[parent]
        try:
            fields[field_name] = json.loads(str(values[name]), parse_constant=str)
        except ValueError:
            fields[field_name] = values[name]
    return nested


class ModelOptions(BaseModel):
    """Validated options of a model spec. The manual calls them settings, and docs/comparing.md defines each."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    name: _ShortText | None = None
    setting: _ShortText | None = None
    version: _ShortText | None = None
    train: str | None = None
    track: Literal["restore", "normalize"] = "restore"
    prompt: str = "verbose"
    max_tokens: Annotated[int, Field(ge=1)] | None = None
    price: Annotated[tuple[_NonNegativeFloat, _NonNegativeFloat], BeforeValidator(_split_price)] | None = None
    url: Annotated[str | None, Field(repr=False)] = None
    key_env: Annotated[str | None, Field(repr=False)] = None
    temperature: _NonNegativeFloat | Literal["default"] | None = None
    """The sampling temperature. None means 0, unless the server rejects that."""
    reasoning_effort: _ShortText | None = None
    extra: Annotated[dict[str, JsonValue], AfterValidator(_check_extra_fields), Field(repr=False)] = {}
    concurrency: Annotated[int, Field(ge=1, le=256)] = 4
    retries: Annotated[int, Field(ge=0, le=100)] = 4
    timeout: Annotated[float, Field(gt=0, le=1_000_000)] = 300
    project: bool = False
    batch: bool = False

    @property
    def request_fields(self) -> dict[str, object]:
        """A new dictionary of the user's additional fields for each request to an endpoint."""
        return {**self.extra, **({"reasoning_effort": self.reasoning_effort} if self.reasoning_effort else {})}

    @classmethod
    def from_mapping(cls, values: Mapping[str, object]) -> Self:
        """Validate option values, which may be strings from the command line.

        Raises:
            UserError: An option is unknown or its value is invalid.
        """
        try:
            return cls.model_validate(_nest_extra_fields(values))
        except ValidationError as error:
            # The message omits the value, which may be an API key.
            first_error = error.errors()[0]
            message = first_error["msg"].removeprefix("Value error, ")
            if first_error["type"] == "dict_type":
                message = "expected extra.FIELD=VALUE for each field"
            raise UserError(f"invalid setting {first_error['loc'][0]}: {message}") from None


_COMMON_OPTIONS = "name", "setting", "version"
_PROMPTED_OPTIONS = *_COMMON_OPTIONS, "track", "prompt", "train", "max_tokens", "price"
_REQUEST_OPTIONS = "temperature", "reasoning_effort", "extra"
_EXTERNAL_OPTIONS = *_COMMON_OPTIONS, "track", "timeout", "project"

OPTION_NAMES_BY_FORM = {
    "echo": _COMMON_OPTIONS,
    "lexicon": (*_COMMON_OPTIONS, "train"),
    "trained": _COMMON_OPTIONS,
    "hf": _PROMPTED_OPTIONS,
    "openai": (*_PROMPTED_OPTIONS, *_REQUEST_OPTIONS, "url", "key_env", "concurrency", "retries", "timeout"),
    "cmd": _EXTERNAL_OPTIONS,
    "py": (*_EXTERNAL_OPTIONS, "batch"),
}
"""The options that each form of model spec accepts."""
