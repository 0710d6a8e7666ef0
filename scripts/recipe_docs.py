"""Write the recipe reference and the JSON Schema from the Pydantic models: `make docs`."""

import inspect
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import models_json_schema
from pydantic_core import to_jsonable_python

from corpusgen.builder.recipe import Recipe
from corpusgen.builder.sweeps import SWEEP_PARAMETERS
from corpusgen.filters.quality import QualityFilterConfig
from corpusgen.protect.protection import Protection
from corpusgen.readers.source import FileReference, Source
from corpusgen.romanian.keyboards import Keyboard
from corpusgen.transforms.base import Step
from corpusgen.transforms.registry import STEPS, resolve_step_class

DOCS_DIRECTORY = Path(__file__).parents[1] / "docs"
SECTIONS = {
    "Recipe": Recipe,
    "`sources`": Source,
    "`files` and `document_ids` of a source": FileReference,
    "`protect`": Protection,
    "`gate`": QualityFilterConfig,
    "A layout file": Keyboard,
}


def format_field_table(model: type[BaseModel], excluded_fields: tuple[str, ...] = ()) -> Iterator[str]:
    fields = {name: field for name, field in model.model_fields.items() if name not in excluded_fields}
    if fields:
        yield from ("| Key | Default | Meaning |", "|---|---|---|")
    for name, field in fields.items():
        has_visible_default = (
            not field.is_required() and field.default_factory is None and field.default not in (None, "", (), {})
        )
        default = (
            json.dumps(to_jsonable_python(field.default), ensure_ascii=False).replace('"', "")
            if has_visible_default
            else ""
        )
        meaning = " ".join((field.description or "").split()).replace("|", r"\|")
        yield f"| `{name}` | {default and f'`{default}`'} | {meaning} |"


def render_reference() -> str:
    parts = ["# Recipe reference", "Every key of a [recipe](recipes.md). `make docs` writes this page from the code."]
    for title, model in SECTIONS.items():
        parts += [f"## {title}", "\n".join(format_field_table(model))]
    parts += ["## Steps", "In Python, each is a class of `corpusgen.transforms`, named in CamelCase. All take:"]
    parts.append("\n".join(format_field_table(Step)))
    for name in STEPS:
        step = resolve_step_class(name)
        parts += [
            f"### `{name}`",
            inspect.getdoc(step) or "",
            "\n".join(format_field_table(step, excluded_fields=("p",))),
        ]
    return "\n\n".join(filter(None, parts)) + "\n"


def build_schema() -> dict[str, Any]:
    steps = {name: resolve_step_class(name) for name in STEPS}
    definitions = models_json_schema([(model, "validation") for model in (Recipe, *steps.values())])[1]["$defs"]

    def create_ref(name: str) -> dict[str, str]:
        return {"$ref": f"#/$defs/{name}"}

    def add_shorthands(parent: dict[str, Any], key: str, *shorthands: dict[str, Any]) -> None:
        """Add the shorthand forms that validators accept, which Pydantic omits from the schema."""
        description = {"description": parent[key]["description"]} if "description" in parent[key] else {}
        parent[key] = description | {"anyOf": [parent[key], *shorthands]}

    step_schemas = {name: {"anyOf": [create_ref(step.__name__), {"type": "null"}]} for name, step in steps.items()}
    definitions["Step"] = {
        "anyOf": [{"enum": list(STEPS)}, {"type": "object", "properties": step_schemas, "maxProperties": 1}]
    }
    recipe, step_list = definitions.pop("Recipe"), {"type": "array", "items": create_ref("Step")}
    recipe["required"].remove("name")
    recipe["properties"]["configs"]["additionalProperties"] = step_list
    definitions["Choice"]["properties"]["steps"] = step_list
    add_shorthands(recipe["properties"], "protect", {"type": "null"})
    add_shorthands(recipe["properties"], "gate", {"type": "boolean"})
    add_shorthands(definitions, "Source", {"type": "string"})
    add_shorthands(definitions, "Choice", step_list, create_ref("Step"))
    add_shorthands(definitions, "OneOf", {"type": "array", "items": create_ref("Choice")})
    add_shorthands(definitions["PartialStrip"]["properties"], "letters", {"type": ["string", "array"]})
    for step in steps.values():
        properties = definitions[step.__name__].get("properties", {})
        for parameter in properties.keys() & SWEEP_PARAMETERS:
            add_shorthands(properties, parameter, {"type": "array", "items": {"type": "number"}, "minItems": 1})
    add_shorthands(definitions["Ocr"]["properties"], "fonts", {"type": "string"})
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **recipe, "$defs": definitions}


def render_pages() -> dict[Path, str]:
    return {
        DOCS_DIRECTORY / "reference.md": render_reference(),
        DOCS_DIRECTORY / "recipe.schema.json": json.dumps(build_schema(), ensure_ascii=False, indent=1) + "\n",
    }


if __name__ == "__main__":
    for path, text in render_pages().items():
        path.write_text(text, encoding="utf-8")
