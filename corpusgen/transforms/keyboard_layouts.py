"""The `layout` parameter type, and its conversion to lookup tables for kernels."""

from typing import Annotated

import numpy as np
from pydantic import BeforeValidator, ValidationError, ValidationInfo

from corpusgen.arrays.kernels import Codes
from corpusgen.arrays.unicode import UPPER
from corpusgen.errors import format_unknown_name_error
from corpusgen.romanian.keyboards import LAYOUTS, SHIFTED, Keyboard, LayoutName
from corpusgen.transforms.parameters import PARAMETER_FILE_SUFFIXES, read_parameter_file


def _parse_layout(value: object, info: ValidationInfo) -> object:
    if isinstance(value, dict | Keyboard):
        return Keyboard.model_validate(value)
    if str(value) in LAYOUTS:
        return value
    if not str(value).endswith(PARAMETER_FILE_SUFFIXES):
        raise ValueError(format_unknown_name_error("layout", value, LAYOUTS))
    try:
        return Keyboard.model_validate(read_parameter_file(value, info))
    except ValidationError as error:
        details = "; ".join(": ".join([*map(str, detail["loc"]), detail["msg"]]) for detail in error.errors())
        raise ValueError(f"{value} is not a keyboard layout: {details}") from None


# A layout file is read during validation, so that the manifest stores its contents.
Layout = Annotated[LayoutName | Keyboard, BeforeValidator(_parse_layout, json_schema_input_type=str | Keyboard)]


def get_keyboard(layout: LayoutName | Keyboard) -> Keyboard:
    """Return the keyboard for a validated `layout` parameter."""
    return layout if isinstance(layout, Keyboard) else LAYOUTS[layout]


def add_shifted_keys(replacements: dict[str, str]) -> dict[str, str]:
    """Return `replacements` extended with each entry as typed with Shift held."""

    def apply_shift(keys: str) -> str:
        return "".join(SHIFTED.get(key, chr(UPPER[ord(key)])) for key in keys)

    return {apply_shift(letter): apply_shift(keys) for letter, keys in replacements.items()} | replacements


def build_replacement_tables(*mappings: dict[str, str]) -> Codes:
    """Convert mappings from a letter to its possible replacements into one array.

    `tables[mapping_index, code]` holds the number of replacements, followed by their code points. The last code is a
    sentinel with no replacements, which represents all higher code points.
    """
    entries = [
        (mapping_index, ord(letter), [*map(ord, keys.replace(letter, ""))])
        for mapping_index, mapping in enumerate(mappings)
        for letter, keys in add_shifted_keys(mapping).items()
    ]
    max_code = max((code for _, code, _ in entries), default=0)
    max_count = max((len(keys) for _, _, keys in entries), default=0)
    tables = np.zeros((len(mappings), max_code + 2, max_count + 1), dtype=np.uint32)
    for mapping_index, code, keys in entries:
        tables[mapping_index, code, : len(keys) + 1] = [len(keys), *keys]
    return tables
