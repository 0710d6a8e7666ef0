"""Loading a restorer from a model spec."""

from pathlib import Path

from corpusgen.models.backends import create_backend
from corpusgen.models.restorer import Restorer


def load_restorer(spec: str | Path, *, guard: bool | None = None) -> Restorer:
    """Load the restorer that a model spec identifies.

    Args:
        spec: A built-in name, a model directory, or an `hf:`, `openai:`, `cmd:` or `py:` spec.
        guard: Whether to wrap the restorer in `SpanGuard`. None uses the model's default.

    Returns:
        The loaded restorer.

    Raises:
        UserError: `spec` is invalid, a model file is corrupt, or a required extra is not installed.
    """
    from corpusgen.models.guard import SpanGuard
    from corpusgen.models.projection import ProjectedRestorer

    backend = create_backend(spec)
    restorer = ProjectedRestorer(backend.load()) if backend.options.project else backend.load()
    return SpanGuard(restorer) if (backend.is_guarded if guard is None else guard) else restorer
