"""The cache key of noise results: a hash of all their inputs except the rows."""

import hashlib
import inspect
import json
import unicodedata
from collections.abc import Mapping
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from corpusgen.system.files import compute_file_sha256
from corpusgen.transforms.order_validation import iterate_transforms
from corpusgen.transforms.pipeline import Pipeline

_PACKAGE_DIRECTORY = Path(__file__).parents[1]
_NOISE_PACKAGES = ("romanian", "arrays", "text", "ocr", "transforms", "builder")
_NOISE_LIBRARIES = ("numpy", "numba", "pillow", "matplotlib", "rapidfuzz", "regex", "nlpaug")


def compute_noise_fingerprint(pipelines: Mapping[str, Pipeline], prepared: Mapping[str, list[dict[str, Any]]]) -> str:
    """Hash the steps, seeds, external dependencies (`prepared`) and source code of `pipelines`."""
    settings = [(config, pipeline.seed, pipeline.serialize_steps()) for config, pipeline in pipelines.items()]
    step_classes = {type(step) for pipeline in pipelines.values() for _, step in iterate_transforms(pipeline.steps)}
    return hash_json(settings, prepared, _hash_installation(), sorted(map(_hash_step_source, step_classes)))


def hash_json(*values: object) -> str:
    """Return the hexadecimal SHA-256 of `values` serialized as JSON."""
    return hashlib.sha256(json.dumps(values).encode()).hexdigest()


def hash_noise_packages(package_directory: Path) -> str:
    """Hash every source and data file of the packages that generate noise, including their subpackages."""
    paths = sorted(path for name in _NOISE_PACKAGES for path in (package_directory / name).rglob("*.*"))
    return hash_json(*(compute_file_sha256(path) for path in paths if path.parent.name != "__pycache__"))


@cache
def _hash_installation() -> str:
    """Hash the code and library versions. The package version is not enough, since a clone can be edited."""
    library_versions = [*map(version, _NOISE_LIBRARIES)]
    return hash_json(hash_noise_packages(_PACKAGE_DIRECTORY), library_versions, unicodedata.unidata_version)


@cache
def _hash_step_source(step_class: type) -> str:
    """Hash the file that defines `step_class`, which may belong to another package."""
    try:
        return compute_file_sha256(Path(inspect.getfile(step_class)))
    except OSError, TypeError:  # The class was defined in an interactive session.
        return step_class.__qualname__
