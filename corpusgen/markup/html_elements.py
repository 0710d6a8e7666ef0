"""HTML element names, by how they affect the text around them."""

BLOCK_ELEMENTS = frozenset(
    """
    address article aside blockquote body button caption center dd details dialog div dl dt fieldset figcaption figure
    footer form h1 h2 h3 h4 h5 h6 head header hgroup hr html legend li main menu nav ol optgroup option p section
    select summary table tbody td tfoot th thead title tr ul
    """.split()  # noqa: SIM905
)
INLINE_ELEMENTS = frozenset(
    """
    a abbr acronym area audio b base bdi bdo big br canvas cite col colgroup data del dfn em embed font i iframe img
    input ins label link mark meta noscript object param picture q ruby s small source span strike strong sub sup time
    track u video wbr
    """.split()  # noqa: SIM905
)
CODE_ELEMENTS = frozenset({"code", "kbd", "samp", "tt", "var"})
"""Inline elements whose content is code."""
OPAQUE_ELEMENTS = frozenset({"math", "pre", "script", "style", "svg", "textarea", "xmp"})
"""Elements whose content is not prose."""
VOID_ELEMENTS = frozenset(
    {"area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta", "param", "source", "track", "wbr"}
)
