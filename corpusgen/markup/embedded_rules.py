"""Scanner rules for the markup that occurs inside several formats.

Every pattern that can fail stops at the next opening delimiter of its kind, which keeps scanning linear.
"""

import re

from corpusgen.markup.html_elements import BLOCK_ELEMENTS, CODE_ELEMENTS, INLINE_ELEMENTS, OPAQUE_ELEMENTS
from corpusgen.markup.scanner import RegionKind, Rule, is_full_line_match

OPAQUE_ENVIRONMENTS = (
    r"(?:equation|eqnarray|(?:fl|x|xx)?align(?:at|ed|edat)?|gather(?:ed)?|multline|(?:display)?math|split|d?cases|"
    r"dmath|IEEEeqnarray|array|(?:small|[pbBvV])?matrix|CD|[BL]?[vV]erbatim|alltt|lstlisting|minted|comment|"
    r"filecontents|tikzpicture|tikzcd|circuitikz|pspicture|picture|forest|asy|algorithmic|algorithm2e|pseudocode|"
    r"(?:lua|py|python|cpp)?code|screen|CCSXML)\*?"
)
"""The LaTeX environments whose content is not prose."""

_MAX_TAG_ATTRIBUTES = 100
_MAX_INLINE_LINE_BREAKS = 8
_BRACES = r"\{(?:[^{}]++|\{(?:[^{}]++|\{(?:[^{}]++|\{[^{}]*+\})*+\})*+\})*+\}"
_ATTRIBUTE = rf"""[A-Za-z_:@#][\w:.@#-]*+(?:\s*+=\s*+(?:"[^"]*+"|'[^']*+'|{_BRACES}|[^\s"'<>`]++))?+|{_BRACES}"""
_TAG = rf"</?(?P<name>[A-Za-z][\w:.-]*+)(?a:\s*+(?:{_ATTRIBUTE})){{0,{_MAX_TAG_ATTRIBUTES}}}+\s*+/?>"
_BLOCK_MARKER = r"[ \t>]*+(?:$|[-*+][ \t]|#{1,6}[ \t]|\d+[.)][ \t]|```|~~~)"
_FORMULA_SYNTAX = re.compile(r"\\[A-Za-z{}]|[_^={}]")
_OPERATOR = re.compile(r"[+*/<>|\[\]]| - |\w\(")
_WORD = re.compile(r"[^\W\d]{4}")
_COMPARISONS = re.compile(r"(?<=\w)<\w++(?:\s++\w++)++>")
"""Two inequalities, such as `a<b si c>d`, which are also a valid tag."""
_KEY = r"""["']?[\w.-]++(?: \w++){0,2}["']?[ \t]*[:=]"""
_FRONT_MATTER = re.compile(
    r"\s*+(?:<!--(?:(?!-->)(?s:.))*+-->\s*+)?(?:"
    rf"(---|\+\+\+|;;;)[a-z]*[ \t]*\n(?:[ \t]*+(?:#.*)?\n)*+(?=[ \t]*(?:{_KEY}|\{{|\[[\w.\[\]]+\][ \t]*$|\1))"
    r"(?:.*\n)*?(?:\1|\.\.\.)[ \t]*$"
    # Hugo's JSON, and the undelimited metadata of Pelican and MultiMarkdown.
    r'|\{[ \t]*\n\s*+"[\w-]+"\s*:(?:.*\n)*?\}[ \t]*$'
    r"|(?=(?:[A-Za-z_-]++:.*\n)*?(?i:title|slug|tags|layout|permalink):)(?:[A-Za-z_-]++:.*\n(?:[ \t]++\S.*\n)*+){2,}+"
    r"(?=[ \t]*$))",
    re.MULTILINE,
)


def find_front_matter_end(text: str) -> int:
    """Return the end of the YAML, TOML, JSON or `Key: value` metadata that starts `text`, or 0 if there is none."""
    match = _FRONT_MATTER.match(text)
    return match.end() if match else 0


def build_delimited_pattern(opening: str, closing: str) -> str:
    """Return a pattern that matches from `opening` to `closing`, unless another `opening` comes first."""
    return rf"{opening}(?P<code>(?:(?!{opening}|{closing})(?s:.))*+){closing}"


def classify_invisible_region(match: re.Match[str]) -> RegionKind:
    """Return the kind of a construct that renders as nothing: a break if it is alone on its lines."""
    return RegionKind.BREAK if is_full_line_match(match) else RegionKind.HIDDEN


def classify_tag(match: re.Match[str]) -> RegionKind | None:
    """Return the kind of an HTML tag, or None for an unknown element or an unclosed opaque one."""
    name = match["name"].lower()
    if _COMPARISONS.match(match.string, match.start()):
        return None
    if name in BLOCK_ELEMENTS or name == "br":
        return RegionKind.BREAK
    return RegionKind.HIDDEN if name in INLINE_ELEMENTS or name in CODE_ELEMENTS else None


def _classify_any_tag(match: re.Match[str]) -> RegionKind | None:
    name = match["name"]
    if name.lower() in OPAQUE_ELEMENTS or _COMPARISONS.match(match.string, match.start()):
        return None
    if name[0].isupper() and not name.isupper() and not match.string[match.start() - 1 : match.start()].isalnum():
        return RegionKind.BREAK if is_full_line_match(match) else classify_tag(match) or RegionKind.HIDDEN
    # An unknown element is a custom one if it has attributes or a hyphen, and otherwise a placeholder such as <name>.
    is_element = "=" in match[0] or "-" in name or "/" in match[0] or is_full_line_match(match)
    return classify_tag(match) or (classify_invisible_region(match) if is_element else RegionKind.LITERAL)


def _classify_display_math(match: re.Match[str]) -> RegionKind:
    return RegionKind.BLOCK if is_full_line_match(match) else RegionKind.LITERAL


def _classify_double_dollar_math(match: re.Match[str]) -> RegionKind | None:
    """Reject a pair of `$$` around several lines of text, where each denotes a currency."""
    is_text = match[0].count("\n") > 2 and not is_full_line_match(match) and not re.search(r"\\[A-Za-z]", match[0])
    return None if is_text else _classify_display_math(match)


def _classify_opaque_element(match: re.Match[str]) -> RegionKind:
    if is_full_line_match(match):
        return RegionKind.BLOCK
    return RegionKind.BREAK if match["name"].lower() == "pre" else RegionKind.HIDDEN


def _classify_bracket_math(match: re.Match[str]) -> RegionKind | None:
    """Reject escaped brackets around words or a number, which Markdown converters write."""
    content = match["code"]
    is_text = content.isdigit() or (_WORD.search(content) and not _FORMULA_SYNTAX.search(content))
    if is_text and not content.lstrip(" ").startswith("\n"):
        return None
    return _classify_display_math(match) if match[0].endswith("]") else RegionKind.LITERAL


def _classify_inline_code(match: re.Match[str]) -> RegionKind | None:
    """Reject a backtick that is an apostrophe, as in într`o, and a pair that is too far apart."""
    text, (start, end) = match.string, match.span()
    is_apostrophe = text[start - 1 : start].isalpha() and (" " in match[0] or "\n" in match[0])
    is_apostrophe &= text[end - 2].isalpha() and text[end : end + 1].isalpha()
    return None if is_apostrophe or match[0].count("\n") > _MAX_INLINE_LINE_BREAKS else RegionKind.LITERAL


def _classify_dollar_math(match: re.Match[str]) -> RegionKind | None:
    """Reject a pair of dollar signs that belong to prices or shell variables."""
    content, text = match["code"], match.string
    before, after = text[max(match.start() - 2, 0) : match.start()], text[match.end() : match.end() + 1]
    has_formula_syntax = bool(_FORMULA_SYNTAX.search(content))
    if content.count("\n") > (_MAX_INLINE_LINE_BREAKS if has_formula_syntax else 2):
        return None
    if not content[0].isspace() and not content[-1].isspace() and not after.isdigit():
        follows_amount = before.rstrip()[-1:].isdigit() and (content[0] in ".,;:)/" or content[-1].isdigit())
        return None if follows_amount and not has_formula_syntax else RegionKind.LITERAL
    if after.isdigit() or (content[-1].isspace() and (after.isalnum() or after in ("\\", "(", "{"))):
        return RegionKind.LITERAL if re.search(r"\\[A-Za-z]", content) else None
    if has_formula_syntax:
        return RegionKind.LITERAL
    # With spaces inside the delimiters, a formula has an operator or no word.
    is_amount = before.rstrip()[-1:].isdigit() and not _OPERATOR.search(content)
    is_text = "\n" in content or (_WORD.search(content) and not _OPERATOR.search(content))
    return None if is_amount or is_text else RegionKind.LITERAL


def restrict_to_one_line(rule: Rule) -> Rule:
    """Return `rule` for a format whose lines are independent, where a stray delimiter must not reach the next line."""

    def classify(match: re.Match[str]) -> RegionKind | None:
        if "\n" in match[0]:
            return None
        return rule.kind if isinstance(rule.kind, RegionKind) else rule.kind(match)

    return rule._replace(kind=classify)


ESCAPE = Rule("\\", r"\\[!-/:-@\[-`{-~]", RegionKind.SKIPPED)
FENCED_CODE = Rule(
    "`~",
    r"(?P<fence>(?P<mark>[`~])(?P=mark){2,}+)(?:(?<=~)(?!.*~~~).*+|(?<=`)[^`\n]*+)$"
    r"(?:\n(?![ \t>]*+(?P=fence)(?P=mark)*+[ \t]*+$).*+)*+(?:\n.*+)?",
    RegionKind.BLOCK,
    at_line_start=True,
)
INLINE_CODE = Rule(
    "`",
    rf"(?<!`)(?P<ticks>`++)(?:[^`\n]++|\n(?!{_BLOCK_MARKER})|(?!(?P=ticks)(?!`))`++)++(?P=ticks)",
    _classify_inline_code,
)
DOLLAR_MATH = Rule("$", r"(?<!\$)\$(?P<code>(?:[^$`\\\n]++|\\.|\\?\n(?![ \t>]*+$))++)\$", _classify_dollar_math)
DELIMITED_MATH = (
    Rule("$", r"(?<!\$)\$\$(?=\s*+[^\s$])(?:[^$]++|\$(?!\$))++\$\$", _classify_double_dollar_math),
    Rule("\\", build_delimited_pattern(r"\\\\?\[(?![-\d.]+[a-z]{2}\])", r"\\\\?\]"), _classify_bracket_math),
    Rule("\\", build_delimited_pattern(r"\\\\?\(", r"\\\\?\)"), _classify_bracket_math),
    Rule(
        "\\",
        rf"\\begin\{{(?P<name>{OPAQUE_ENVIRONMENTS})\}}"
        r"(?:[^\\]++|\\(?!(?:begin|end)\{(?P=name)\}))*+\\end\{(?P=name)\}",
        _classify_display_math,
    ),
)
MATHEMATICS = (*DELIMITED_MATH, DOLLAR_MATH)
_CODE_TEMPLATE_TAGS = "highlight|comment|codeblock|katex|math|latex|mermaid|javascript|stylesheet|schema"
TEMPLATE_TAGS = (
    Rule(
        "{",
        rf"\{{(?:%-?|\{{[<%])\s*+(?P<name>{_CODE_TEMPLATE_TAGS})\b"
        r"(?:[^{]++|\{(?!(?:%-?|\{[<%])\s*+(?:end|/\s*+)?(?P=name)\b))*+"
        r"\{(?:%-?|\{[<%])\s*+(?:end|/\s*+)(?P=name)[\s%>-]*+\}\}?",
        classify_invisible_region,
    ),
    Rule("{", build_delimited_pattern(r"\{\{[<%]", r"[>%]\}\}"), classify_invisible_region),
    Rule("{", build_delimited_pattern(r"\{%", r"%\}"), classify_invisible_region),
    Rule("{", build_delimited_pattern(r"\{\{\{?+", r"\}\}\}?"), RegionKind.LITERAL),
    Rule("{", build_delimited_pattern(r"\{#\s", r"#\}"), classify_invisible_region),
)
HTML_CONTENT = (
    Rule(
        "<",
        build_delimited_pattern("<!--", "-->"),
        lambda match: RegionKind.BLOCK if is_full_line_match(match) else RegionKind.HIDDEN,
    ),
    Rule("<", build_delimited_pattern(r"<\?", r"\?>"), classify_invisible_region),
    Rule("<", r"(?i:<!doctype)[^<>]*+>", RegionKind.BREAK),
    *(
        Rule(
            "<",
            rf"(?i)<(?P<name>{'|'.join(sorted(names))})(?:\s[^<>]*+)?>"
            r"(?P<code>(?:[^<]++|<(?!/?(?P=name)[\s>]))*+)</(?P=name)\s*+>",
            kind,
        )
        for names, kind in ((OPAQUE_ELEMENTS, _classify_opaque_element), (CODE_ELEMENTS, RegionKind.CODE))
    ),
)
"""Comments, declarations, and elements whose content is not prose."""
KNOWN_TAG = Rule("<", _TAG, classify_tag)
ANY_TAG = Rule("<", _TAG, _classify_any_tag)
ESCAPED_TAG = Rule("&", r"&lt;/?[A-Za-z](?:[^&<>\n]++|&(?![lg]t;))*+&gt;", RegionKind.LITERAL)
ATTRIBUTE_LIST = Rule("{", r"\{(?::|[ \t]*+(?:[#.][^\W\d]|[a-z-]++=\S))[^{}\n]*+\}", RegionKind.HIDDEN)
"""An anchor or attributes after a heading, link or image: `{#id}`, `{: .class}`, `{width=50%}`."""
LINK_DESTINATION = r"(?<=\])\((?:[^()\n]++|\([^()\n]*+\))++\)"
LINK_DEFINITION = r"""\[[^\[\]\n^][^\[\]\n]*+\]:[ \t]*+\S++(?:[ \t]++["'(].*)?[ \t]*+$"""
