"""The label that identifies a system in every table and file."""

GUARD_SUFFIX = "+guard"


def format_system_label(name: str, is_guarded: bool) -> str:
    """Return the label of a model as it was run. The span guard is part of the system, so the label includes it.

    Args:
        name: The model's name.
        is_guarded: Whether the span guard was applied to its output.

    Returns:
        `name`, followed by `+guard` if `is_guarded`, as in `reference+guard`.
    """
    return name + GUARD_SUFFIX * is_guarded
