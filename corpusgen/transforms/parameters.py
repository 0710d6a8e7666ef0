"""Field types for step parameters."""

from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field, PlainSerializer, ValidationInfo

PARAMETER_FILE_SUFFIXES = (".yaml", ".yml", ".json")

# Strict, so that YAML's `yes` and "0.1" are not coerced to numbers.
Share = Annotated[float, Field(ge=0, le=1, strict=True)]
"""A probability or rate, from 0 to 1."""
Weight = Annotated[float, Field(ge=0, strict=True, allow_inf_nan=False)]
"""A finite, non-negative relative weight."""


def _coerce_weights(value: object) -> object:
    names = [value] if isinstance(value, str) else value
    if isinstance(names, list | tuple) and all(isinstance(name, str) for name in names):
        return dict.fromkeys(names, 1.0)
    return value


def _validate_weights(weights: dict[str, float]) -> dict[str, float]:
    if not any(weights.values()):
        raise ValueError("at least one weight must be greater than 0")
    # The order in which a recipe lists the names must not change the noise.
    return dict(sorted(weights.items()))


type Weights[Name: str] = Annotated[
    dict[Name, Weight],
    BeforeValidator(_coerce_weights, json_schema_input_type=dict[str, float] | list[str] | str),
    AfterValidator(_validate_weights),
]
"""A mapping from names to weights. One name, or a list of names, means equal weights. Omitted names have weight 0."""


def _resolve_file(path: Path, info: ValidationInfo) -> Path:
    resolved = Path((info.context or {}).get("directory", "."), path.expanduser()).absolute()
    if not resolved.is_file():
        raise ValueError(f"no such file: {resolved}")
    return resolved


def read_parameter_file(value: object, info: ValidationInfo) -> object:
    """Parse the YAML or JSON file at the path `value`, relative to the recipe's directory.

    Raises:
        ValueError: `value` is not the path of such a file.
    """
    import yaml

    if not isinstance(value, str | Path) or not str(value).endswith(PARAMETER_FILE_SUFFIXES):
        raise ValueError(f"expected a mapping or the path of a YAML or JSON file, got {value!r}")
    path = _resolve_file(Path(value), info)
    try:
        return yaml.safe_load(path.read_bytes())
    except yaml.YAMLError as error:
        raise ValueError(f"{path} is not valid YAML: {error}") from None


RecipePath = Annotated[
    Path, AfterValidator(_resolve_file), PlainSerializer(lambda path: path.name, return_type=str, when_used="json")
]
"""The path of an existing file, relative to the recipe's directory. Only its base name is serialized to JSON."""
