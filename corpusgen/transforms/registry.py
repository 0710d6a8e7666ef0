"""Resolution of step names: built-in steps, the entry point group `corpusgen.steps`, and local code."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from pkgutil import resolve_name
from typing import Annotated, Any

from pydantic import PlainSerializer, PlainValidator, TypeAdapter, ValidationInfo

from corpusgen.errors import UserError, format_unknown_name_error
from corpusgen.transforms.base import Step
from corpusgen.transforms.local_steps import is_code_reference, load_local_step_class

STEPS = {
    "strip": "corpusgen.transforms.strip:Strip",
    "partial_strip": "corpusgen.transforms.partial_strip:PartialStrip",
    "substitutes": "corpusgen.transforms.substitutes:Substitutes",
    "typos": "corpusgen.transforms.typos:Typos",
    "casing": "corpusgen.transforms.casing:Casing",
    "old_orthography": "corpusgen.transforms.old_orthography:OldOrthography",
    "ocr": "corpusgen.transforms.ocr:Ocr",
    "ocr_channel": "corpusgen.transforms.ocr_channel:OcrChannel",
    "replacements": "corpusgen.transforms.replacements:Replacements",
    "nlpaug": "corpusgen.transforms.nlpaug:Nlpaug",
    "observed": "corpusgen.transforms.observed:Observed",
    "one_of": "corpusgen.transforms.one_of:OneOf",
}
"""The import path of each built-in step, by its name in recipes."""


def resolve_step_class(name: str, context: Mapping[str, Any] | None = None) -> type[Step]:
    """Import the class of a built-in, entry point or local step.

    Args:
        name: The step's name in recipes, or a reference to local code such as `steps.py:Class`.
        context: The recipe's validation context. Local code runs only if its `allow_code` is true, and is found
            relative to its `directory`.

    Returns:
        The step class.

    Raises:
        UserError: `name` is not registered, does not refer to a step class, or refers to code that may not run.
    """
    if name not in STEPS and is_code_reference(name):
        if context is None:
            raise UserError(f'"{name}" refers to Python code; import the class and pass an instance of it')
        if not context.get("allow_code"):
            raise UserError(
                f'the step "{name}" runs Python code; if you trust this recipe, pass --allow-code '
                "(allow_code=True in Python)"
            )
        return load_local_step_class(name, Path(context.get("directory", ".")))
    import_paths = STEPS if name in STEPS else STEPS | _find_entry_points()
    if name not in import_paths:
        raise UserError(format_unknown_name_error("step", name, import_paths))
    step_class = resolve_name(import_paths[name])
    if not (isinstance(step_class, type) and issubclass(step_class, Step)):
        raise UserError(f'the step "{name}" ({import_paths[name]}) is not a subclass of corpusgen.transforms.Transform')
    return step_class


def serialize_step(step: Step) -> dict[str, Any]:
    """Return `step` in recipe format, with every parameter."""
    return {step.name: step.model_dump(mode="json")}


def _parse_step(value: object, info: ValidationInfo) -> Step:
    if isinstance(value, Step):
        return value
    if isinstance(value, type) and issubclass(value, Step):
        raise ValueError(f"expected a step instance, got the class; write {value.__name__}() with parentheses")
    if isinstance(value, str):
        if ": " in value or "{" in value:
            raise ValueError(f"a step with parameters is a mapping, got the string {value!r}")
        value = {value: None}
    if not isinstance(value, dict) or len(value) != 1:
        raise ValueError('a step is a name, or one name with its parameters under it, as in "typos: {cer: 0.03}"')
    [(name, parameters)] = value.items()
    adapter = _create_step_adapter(resolve_step_class(str(name), info.context))
    return adapter.validate_python({name: {} if parameters is None else parameters}, context=info.context)[name]


@cache
def _create_step_adapter(step_class: type[Step]) -> TypeAdapter[dict[str, Step]]:
    # Validating under the name makes error locations match the recipe's structure, and so its line numbers.
    return TypeAdapter(dict[str, step_class])  # type: ignore[valid-type]


def _find_entry_points() -> dict[str, str]:
    from importlib.metadata import entry_points

    return {entry_point.name: entry_point.value for entry_point in entry_points(group="corpusgen.steps")}


AnyStep = Annotated[Step, PlainValidator(_parse_step), PlainSerializer(serialize_step)]
"""The field type of a step, which accepts an instance or the recipe format."""
