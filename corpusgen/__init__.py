"""Aligned benchmarks for Romanian diacritic restoration under real-world noise."""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.2.0"
__all__ = [
    "AlignmentError",
    "Pipeline",
    "UserError",
    "audit",
    "build",
    "compare",
    "evaluate",
    "load",
    "load_restorer",
    "publish",
    "restore",
    "score",
    "score_row",
    "testing",
    "train",
    "verify",
]

# Names are imported on first use, so that `import corpusgen` and `corpusgen --help` do not import Numba or Arrow.
_IMPORT_PATHS = {
    "AlignmentError": "corpusgen.scoring",
    "Pipeline": "corpusgen.transforms",
    "UserError": "corpusgen.errors",
    "audit": "corpusgen.corpus.audit",
    "build": "corpusgen.builder.build",
    "compare": "corpusgen.scoring",
    "evaluate": "corpusgen.evaluation.evaluate",
    "load": "corpusgen.dataset.loading",
    "load_restorer": "corpusgen.models.spec",
    "publish": "corpusgen.dataset.publishing",
    "restore": "corpusgen.models.inference",
    "score": "corpusgen.scoring",
    "score_row": "corpusgen.scoring",
    "train": "corpusgen.models.training.train",
    "verify": "corpusgen.dataset.verification",
}
_LAZY_SUBMODULES = ("testing", "transforms")

if TYPE_CHECKING:
    from corpusgen import testing
    from corpusgen.builder.build import build
    from corpusgen.corpus.audit import audit
    from corpusgen.dataset.loading import load
    from corpusgen.dataset.publishing import publish
    from corpusgen.dataset.verification import verify
    from corpusgen.errors import UserError
    from corpusgen.evaluation.evaluate import evaluate
    from corpusgen.models.inference import restore
    from corpusgen.models.spec import load_restorer
    from corpusgen.models.training.train import train
    from corpusgen.scoring import AlignmentError, compare, score, score_row
    from corpusgen.transforms import Pipeline
else:

    def __getattr__(name: str) -> object:
        if name in _LAZY_SUBMODULES:
            return import_module(f"corpusgen.{name}")
        if name in _IMPORT_PATHS:
            globals()[name] = value = getattr(import_module(_IMPORT_PATHS[name]), name)
            return value
        raise AttributeError(f"module 'corpusgen' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
