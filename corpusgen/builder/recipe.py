"""The recipe: the rows of a dataset, and the noise steps of each config."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, PrivateAttr, ValidationError, field_validator, model_validator

from corpusgen.builder.sweeps import SweepError, SweepMember, collapse_sweeps, create_sweep_entry, expand_sweeps
from corpusgen.builder.validation_errors import format_validation_errors
from corpusgen.builder.yaml_loader import YamlDocument, load_yaml
from corpusgen.corpus.config import CorpusConfig
from corpusgen.corpus.splits import Split
from corpusgen.dataset.manifest import Sha256, Sweep
from corpusgen.errors import UserError, format_unknown_name_error
from corpusgen.resources import RECIPES_DIRECTORY
from corpusgen.transforms.order_validation import Steps
from corpusgen.transforms.pipeline import Pipeline


def _validate_directory_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9]([A-Za-z0-9_.-]{0,78}[A-Za-z0-9])?", name):
        raise ValueError(f'"{name}" names a directory: use up to 80 ASCII letters and digits, with _ . or - inside')
    if name.lower() in ("readme.md", "manifest.json"):
        raise ValueError(f'"{name}" is reserved for a dataset file; choose another name')
    return name


DirectoryName = Annotated[str, AfterValidator(_validate_directory_name)]


class Recipe(CorpusConfig):
    """A validated recipe file."""

    name: DirectoryName
    """The name of the dataset and of its directory under `out/`. By default, the name of the recipe file."""
    description: str = ""
    """A paragraph for the card."""
    configs: Annotated[dict[DirectoryName, Steps], Field(min_length=1)]
    """The list of steps of each Hugging Face config. The first config is the default, unless one is named `default`.
    A list of values for one step's `cer` or `rate` is a sweep, which gives a config for each value."""
    version: Annotated[int, Field(ge=1, strict=True)] | None = None
    """The version of a benchmark whose rows are frozen. It changes whenever the rows do."""
    digests: dict[str, dict[Split, Sha256]] = Field(default_factory=dict)
    """The expected content digest of each config and split. A build reports whether its rows match."""

    _sweep_members: Mapping[str, SweepMember] = PrivateAttr(default_factory=dict)

    @field_validator("configs")
    @classmethod
    def _validate_config_names(cls, configs: dict[str, Steps]) -> dict[str, Steps]:
        if len({name.lower() for name in configs}) < len(configs):
            raise ValueError("two configs differ only in case, so they would share a directory on macOS and Windows")
        # `datasets` always treats this name as the default, and rejects a dataset with a second default.
        return {"default": configs["default"]} | configs if "default" in configs else configs

    @model_validator(mode="after")
    def _validate_digest_configs(self) -> Self:
        for name in self.digests:
            if name not in self.configs:
                raise ValueError(f"digests: {format_unknown_name_error('config', name, self.configs)}")
        return self

    def select_configs(self, names: Sequence[str]) -> Self:
        """Return the recipe with only some configs, in the recipe's order.

        Args:
            names: Config names. The name of a sweep selects all its levels. An empty list selects every config.

        Raises:
            UserError: A name is neither a config nor a sweep.
        """
        families = {name: member.family for name, member in self._sweep_members.items()}
        for name in names:
            if name not in self.configs and name not in families.values():
                raise UserError(format_unknown_name_error("config", name, [*self.configs, *{*families.values()}]))
        selected = [name for name in self.configs if not names or name in names or families.get(name) in names]
        configs = {name: self.configs[name] for name in selected}
        digests = {name: self.digests[name] for name in selected if name in self.digests}
        return self.model_copy(update={"configs": configs, "digests": digests})

    def get_sweep(self, config: str) -> Sweep | None:
        """Return the family and level of a config that a sweep generated, and None for any other config."""
        return create_sweep_entry(config, self.configs, self._sweep_members)

    def create_pipelines(self) -> dict[str, Pipeline]:
        """Return the pipeline of each config."""
        return {name: Pipeline(steps, self.seed, self.protect) for name, steps in self.configs.items()}

    def to_resolved_dict(self) -> dict[str, Any]:
        """Return the recipe as JSON, with every default filled in and no local path."""
        fields = self.model_dump(mode="json")
        fields["sources"] = [source.to_public_dict() for source in self.sources]
        fields["configs"] = collapse_sweeps(fields["configs"], self._sweep_members)
        return {"name": self.name, "description": self.description} | fields


def list_bundled_recipes() -> list[str]:
    """Return the sorted names of the built-in recipes."""
    return sorted(path.stem for path in RECIPES_DIRECTORY.glob("*.yaml"))


def load_recipe(
    name_or_path: str | Path,
    sources: Sequence[str | Path] | None = None,
    limit: int | None = None,
    *,
    allow_code: bool = False,
) -> Recipe:
    """Read and validate a recipe.

    Args:
        name_or_path: A YAML file, or the name of a built-in recipe.
        sources: Paths or URLs that replace the recipe's sources.
        limit: A row limit that replaces the recipe's.
        allow_code: Whether to import the Python steps that the recipe names.

    Returns:
        The recipe. Its source paths are resolved against the directory of its file.

    Raises:
        UserError: The recipe does not exist or is invalid.
    """
    path = _resolve_recipe_path(name_or_path)
    document = load_yaml(path)
    if not isinstance(document.value, dict):
        raise UserError(f'{path}:1: a recipe must be a mapping with the keys "sources" and "configs"')
    fields = {"name": re.sub(r"[^A-Za-z0-9]+", "_", path.stem).strip("_") or "dataset"} | document.value
    if sources:
        fields["sources"] = [str(source) for source in sources]
    if limit is not None:
        if limit < 1:
            raise UserError(f"limit must be at least 1 or None, got {limit}")
        fields["limit"] = limit
    members: dict[str, SweepMember] = {}
    context = {"directory": path.parent, "allow_code": allow_code}
    try:
        if isinstance(configs := fields.get("configs"), dict):
            fields["configs"], members = expand_sweeps(configs)
        recipe = Recipe.model_validate(fields, context=context)
    except SweepError as error:
        raise UserError(f"{path}:{document.get_line_number(error.key_path)}: {error}") from None
    except ValidationError as error:
        document = _add_sweep_line_numbers(document, members)
        raise UserError(format_validation_errors(error, Recipe, document, str(path), context)) from None
    recipe._sweep_members = members
    if sources:
        return recipe
    resolved_sources = tuple(source.resolve_relative_to(path.parent) for source in recipe.sources)
    return recipe.model_copy(update={"sources": resolved_sources})


def _add_sweep_line_numbers(document: YamlDocument, members: Mapping[str, SweepMember]) -> YamlDocument:
    """Assign each generated config the line numbers of its sweep."""
    line_numbers = {
        ("configs", name, *key_path[2:]): line_number
        for name, member in members.items()
        for key_path, line_number in document.line_numbers.items()
        if key_path[:2] == ("configs", member.family)
    }
    return YamlDocument(document.value, document.line_numbers | line_numbers)


def _resolve_recipe_path(name_or_path: str | Path) -> Path:
    path, names = Path(name_or_path), list_bundled_recipes()
    if path.exists() and not path.is_dir():
        return path
    if str(name_or_path) in names:
        return RECIPES_DIRECTORY / f"{name_or_path}.yaml"
    if path.is_dir():
        raise UserError(f"{path}: a directory, not a recipe; pass a YAML file or one of {', '.join(names)}")
    if path.suffix or len(path.parts) > 1:
        hint = f'did you mean the built-in "{path.stem}"?' if path.stem in names else f"built in: {', '.join(names)}"
        raise UserError(f"{path}: no such recipe file; {hint}")
    raise UserError(format_unknown_name_error("recipe", name_or_path, names))
