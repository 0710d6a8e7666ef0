"""The exception for invalid user input."""

from collections.abc import Iterable
from difflib import get_close_matches


class UserError(ValueError):
    """Invalid input, option or environment that the user can correct.

    The message states the cause, its location and the fix. The command line prints it without a traceback and exits
    with status 2.
    """


def format_unknown_name_error(kind: str, name: object, registered_names: Iterable[str]) -> str:
    """Format the error message for a name that is not registered.

    Args:
        kind: What the name identifies, such as "step".
        name: The unknown name.
        registered_names: The valid names.

    Returns:
        A message that suggests the closest valid name, or lists all of them if none is close.
    """
    choices = list(registered_names)
    if matches := get_close_matches(str(name).lower(), choices, n=1):
        return f'unknown {kind} "{name}"; did you mean "{matches[0]}"?'
    return f'unknown {kind} "{name}"; choose from {", ".join(choices)}'
