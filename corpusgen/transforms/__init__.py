"""The built-in noise steps, and the base classes and types for custom steps."""

from pkgutil import resolve_name
from typing import Any

from corpusgen.arrays.randomness import RowRandom
from corpusgen.text.batch import Batch
from corpusgen.text.edits import Edits
from corpusgen.transforms.base import Transform
from corpusgen.transforms.parameters import Share
from corpusgen.transforms.pipeline import Pipeline
from corpusgen.transforms.registry import STEPS
from corpusgen.transforms.statistics import Tally
from corpusgen.transforms.text_transform import TextTransform

# Each step class is exported under its class name, and imported on first access.
_IMPORT_PATHS = {import_path.partition(":")[2]: import_path for import_path in STEPS.values()}

__all__ = ["Batch", "Edits", "Pipeline", "RowRandom", "Share", "Tally", "TextTransform", "Transform"]
__all__ += _IMPORT_PATHS


def __getattr__(name: str) -> Any:
    if name not in _IMPORT_PATHS:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return resolve_name(_IMPORT_PATHS[name])


def __dir__() -> list[str]:
    return sorted({*globals(), *_IMPORT_PATHS})
