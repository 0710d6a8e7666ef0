"""The names of the built-in benchmarks, which apply only to rows with a published content digest."""

from functools import cache

import yaml

from corpusgen.resources import RECIPES_DIRECTORY

_BENCHMARK_RECIPES = ("standard",)


def format_benchmark_label(name: str, version: int | None) -> str:
    """Return the name of a recipe with its version, as in `standard-1`."""
    return name if version is None else f"{name}-{version}"


def find_benchmark_label(config: str, split: str, content_digest: str) -> str | None:
    """Return the label of the built-in benchmark that expects `content_digest` for this config and split, or None."""
    return _load_expected_digests().get((config, split, content_digest))


@cache
def _load_expected_digests() -> dict[tuple[str, str, str], str]:
    labels = {}
    for name in _BENCHMARK_RECIPES:
        recipe = yaml.load((RECIPES_DIRECTORY / f"{name}.yaml").read_bytes(), yaml.CBaseLoader)
        for config, digests in recipe["digests"].items():
            for split, digest in digests.items():
                labels[config, split, digest] = format_benchmark_label(name, int(recipe["version"]))
    return labels
