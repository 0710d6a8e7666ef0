"""Prose extraction from LaTeX.

A command's arguments are prose only if the command is known to typeset them, so that labels, file names and the
arguments of custom macros are never edited.
"""

import re
import unicodedata
from collections.abc import Callable

from corpusgen.markup.embedded_rules import OPAQUE_ENVIRONMENTS
from corpusgen.markup.scanner import normalize_line_ends
from corpusgen.markup.segments import Paragraph, ParagraphBuilder


def _split_names(names: str) -> frozenset[str]:
    return frozenset(names.split())


_HEADINGS = _split_names(
    """
    part chapter section subsection subsubsection paragraph subparagraph title subtitle caption subcaption frametitle
    framesubtitle epigraph
    """
)
_FOOTNOTES = _split_names("footnote footnotetext thanks marginpar endnote")
_INLINE_TEXT = dict.fromkeys(
    _split_names("emph textbf textit textsl textsc textrm textsf textup textnormal underline uline mbox enquote alert"),
    0,
) | {"href": 1, "hyperlink": 1, "textcolor": 1, "colorbox": 1, "hyperref": 0, "multicolumn": 2, "multirow": 2}
"""For each command that typesets its last argument inline, the number of mandatory arguments before that one."""
_DECLARATIONS = _split_names(
    """
    bf it em sl sc rm sf bfseries itshape slshape scshape rmfamily sffamily normalfont tiny scriptsize footnotesize
    small normalsize large Large LARGE huge Huge centering raggedright noindent indent protect relax pause
    """
)
_INVISIBLE = _split_names("label index hspace vspace color nocite phantomsection")
_BREAKS = _split_names(
    """
    begin end item bibitem par newline newpage clearpage maketitle tableofcontents hline toprule midrule bottomrule
    input include includegraphics documentclass usepackage newcommand renewcommand bibliography bibliographystyle
    """
)
_ACCENTS = {"u": "\u0306", "^": "\u0302", "c": "\u0326", "cb": "\u0326", "textcommabelow": "\u0326"} | {
    "'": "\u0301",
    "`": "\u0300",
    '"': "\u0308",
    "~": "\u0303",
    "v": "\u030c",
    "H": "\u030b",
}
_SYMBOLS = {"~": " ", "--": "–", "---": "—", "``": "“", "''": "”", ",,": "„", r"\ldots": "…", r"\dots": "…"} | {
    r"\-": "",
    r"\/": "",
    r"\@": "",
}
_IN_PARAGRAPH = r"(?!\n[ \t]*+\n)(?s:.)"
_TOKEN = re.compile(
    rf"""
    (?P<comment>%.*+(?:\n[ \t]*+(?=\S))?)
    | (?P<block>\n[ \t]*+\n | & | \\\\\*?(?:\[[^\[\]]*+\])?
        | \$\$(?s:.*?)(?:\$\$|\Z) | \\\[(?s:.*?)(?:\\\]|\Z) | \\iffalse\b(?s:.*?)(?:\\fi\b|\Z)
        | \\begin[ \t]*+\{{(?P<environment>{OPAQUE_ENVIRONMENTS})\}}(?s:.*?)(?:\\end\s*+\{{(?P=environment)\}}|\Z))
    | (?P<literal>\$(?:\\.|(?!\$){_IN_PARAGRAPH})*+\$? | \\\((?:(?!\\\)){_IN_PARAGRAPH})*+(?:\\\))?
        | \\(?:verb\*?|lstinline(?:\[[^\[\]]*+\])?|mintinline\{{\w++\}})
            (?P<delimiter>[^\sA-Za-z{{\[]).*?(?:(?P=delimiter)|$)
        | \{{\\(?:tt|ttfamily)\b[^{{}}]*+\}})
    | \\(?P<accent>[\^'`"~]|(?:u|cb?|textcommabelow|v|H)\b)[ \t]*+
        (?:\{{\\?(?P<braced_letter>[A-Za-z])\}}|(?:\\(?=i\b))?(?P<letter>[A-Za-z])(?:(?<=\\i)(?:[ ]|\{{\}}))?)
    | (?P<symbol>~|---?|``|''|,,|\\l?dots\b|\\[-/@])
    | \\(?P<command>[A-Za-z@]++)\*?
    | \\(?P<escaped>(?s:.))
    | (?P<brace>[{{}}])
    """,
    re.VERBOSE | re.MULTILINE,
)
_GROUP_DELIMITER = re.compile(r"\\.|[{}]", re.DOTALL)
_GROUP_START = re.compile(r"[ \t]*+(?:%.*+)?(?:\n[ \t]*+)?\{")
_OPTIONAL_ARGUMENTS = re.compile(r"(?:[ \t]*+\[(?:[^\[\]{}]++|\{[^{}]*+\})*+\]|<[\d+,|@a-z-]++>|#\d)*+")
_DIMENSION = re.compile(r"[ \t]*+(?:=|to)?[ \t]*+-?[\d.]++[ \t]*+(?:pt|in|cm|mm|em|ex|bp|pc)\b")


def find_latex_paragraphs(document: str) -> list[Paragraph]:
    """Return the paragraphs, headings, captions, footnotes, items and table cells of `document`."""
    builder = ParagraphBuilder(document)
    text = normalize_line_ends(document)
    group_callbacks: list[Callable[[], None] | None] = []
    position = int(document.startswith("\ufeff"))
    while token := _TOKEN.search(text, position):
        builder.add_prose(position, token.start())
        position = token.end()
        if token["block"]:
            builder.end_paragraph()
        elif token["literal"]:
            builder.add_literal(*token.span())
        elif token["accent"]:
            letter = (token["braced_letter"] or token["letter"]) + _ACCENTS[token["accent"]]
            builder.add_substitute(*token.span(), unicodedata.normalize("NFC", letter))
        elif token["symbol"]:
            builder.add_substitute(*token.span(), _SYMBOLS[token["symbol"]])
        elif escaped := token["escaped"]:
            builder.add_substitute(*token.span(), escaped if escaped in "%&$#_{}" else " ")
        elif token["brace"] == "{":
            group_callbacks.append(None)
        elif token["brace"] and group_callbacks and (callback := group_callbacks.pop()):
            callback()
        elif token["command"]:
            position = _parse_command(builder, token, group_callbacks)
    builder.add_prose(position, len(text))
    return builder.build_paragraphs()


def _parse_command(
    builder: ParagraphBuilder, token: re.Match[str], group_callbacks: list[Callable[[], None] | None]
) -> int:
    """Process a command and the arguments that are not prose. Return the position at which parsing continues."""
    name, text = token["command"], token.string
    if name in _DECLARATIONS:
        return token.end()
    if name in _INLINE_TEXT:
        return _skip_arguments(text, token.end(), _INLINE_TEXT[name])
    if name in _HEADINGS or name in _FOOTNOTES:
        position = _skip_arguments(text, token.end(), 0)
        if not (group := _GROUP_START.match(text, position)):
            return position
        (builder.begin_footnote if name in _FOOTNOTES else builder.end_paragraph)()
        group_callbacks.append(builder.end_footnote if name in _FOOTNOTES else builder.end_paragraph)
        return group.end()
    position = _skip_arguments(text, token.end(), {"item": 0, "par": 0, "end": 1, "label": 1}.get(name))
    if dimension := _DIMENSION.match(text, token.end()) if name != "item" else None:
        position = dimension.end()
    if name in _BREAKS:
        builder.end_paragraph()
    elif name not in _INVISIBLE:
        builder.add_literal(token.start(), position)
    return position


def _skip_arguments(text: str, position: int, group_count: int | None) -> int:
    """Return the position after the optional arguments and up to `group_count` groups; None skips every group."""
    skipped_count = 0
    while True:
        optional = _OPTIONAL_ARGUMENTS.match(text, position)
        assert optional
        position = optional.end()
        if skipped_count == group_count or not (group := _GROUP_START.match(text, position)):
            return position
        position = _find_group_end(text, group.end())
        skipped_count += 1


def _find_group_end(text: str, position: int) -> int:
    depth = 1
    for delimiter in _GROUP_DELIMITER.finditer(text, position):
        depth += {"{": 1, "}": -1}.get(delimiter[0], 0)
        if not depth:
            return delimiter.end()
    return len(text)
