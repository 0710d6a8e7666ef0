"""Paths of the bundled recipes and demonstration corpus."""

from pathlib import Path

_PACKAGE = Path(__file__).parent
# A wheel has both directories inside the package; a clone has them next to it.
_ROOT = _PACKAGE / "bundled" if (_PACKAGE / "bundled").is_dir() else _PACKAGE.parent

RECIPES_DIRECTORY = _ROOT / "recipes"
CORPUS_DIRECTORY = _ROOT / "fixtures" / "corpus"
