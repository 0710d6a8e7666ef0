"""Removal of the reasoning that some models write before their response text."""

REASONING_TOKENS = 16_384
"""The tokens that are added to the default response limit of a reasoning model."""

_TAG_PAIRS = (*((f"<{name}>", f"</{name}>") for name in ("think", "thinking", "thought")), ("[THINK]", "[/THINK]"))


def remove_reasoning(row: str, response: str) -> str:
    """Return `response` without its leading reasoning block. Tags that it copies from the input `row` are retained.

    The opening tag may be absent, because some chat templates put it in the prompt.
    """
    for opening_tag, closing_tag in _TAG_PAIRS:
        if response.count(closing_tag) > row.count(closing_tag):
            return response.split(closing_tag, response.count(closing_tag) - row.count(closing_tag))[-1]
        if response.lstrip().startswith(opening_tag) and not row.lstrip().startswith(opening_tag):
            return ""
    return response
