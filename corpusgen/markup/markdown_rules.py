"""Scanner rules for the extensions of Markdown that a CommonMark parser would parse as prose."""

import re
from functools import cache

from corpusgen.markup import embedded_rules as rules
from corpusgen.markup.scanner import RegionKind, Rule, Scanner

_UNTIL_BLANK_LINE = r".*+(?:\n[ \t]*+\S.*+)*+"

_PARAGRAPH_LINE = re.compile(r"\w|\[\^")


def _classify_link_definition(match: re.Match[str]) -> RegionKind:
    """Leave a link definition to the parser, unless the parser would read it as part of the preceding paragraph."""
    text = match.string
    previous_end = max(text.rfind("\n", 0, match.start()), 0)
    follows_text = _PARAGRAPH_LINE.match(text, text.rfind("\n", 0, previous_end) + 1, previous_end)
    has_path = any(character in match[0].partition("]:")[2].strip(" \t.") for character in "/#.")
    return RegionKind.BLOCK if follows_text and has_path else RegionKind.SKIPPED


_ADMONITIONS = (
    # MkDocs indents the content. The group `indented` tells the Markdown parser to dedent it.
    Rule(
        "!?=",
        r"""(?P<indented>(?:!!!|\?\?\?\+?)[ \t]*+(?:[a-zA-Z][\w-]*+[ \t]*+){1,4}+|===[+!]*+[ \t]++(?="))"""
        r"""(?:"(?P<title>.*)")?[ \t]*+$""",
        RegionKind.BLOCK,
        at_line_start=True,
    ),
    Rule("!?", r"(?P<indented>(?:!!!|\?\?\?\+?)[ \t]*+[a-z][a-z-]++[ \t])(?P<title>.++)", RegionKind.BLOCK, True),
    Rule(
        ":",
        r":{3,}+[ \t]*+(?:[\w.-]++(?:\[|[ \t]++(?![\w-]++=))(?P<title>[^\[\]{}\n]++))?.*+",
        RegionKind.BLOCK,
        at_line_start=True,
    ),
    Rule("/", r"/{3,}+(?:[ \t]*+[\w-]++)?[ \t]*+(?:\|(?P<title>.*+))?$", RegionKind.BLOCK, at_line_start=True),
    Rule("[", r"\[![A-Za-z-]++\][+-]?(?![(\[])(?P<title>.*+)", RegionKind.BREAK, at_line_start=True),
)
_MDX = (
    Rule(
        "ie",
        r"""^(?:import[ \t]++(?:["'{*]|\w++(?:,|[ \t]++from\b))|"""
        rf"export[ \t]++(?:const|let|var|function|default|async|class|[{{*])){_UNTIL_BLANK_LINE}",
        RegionKind.BLOCK,
    ),
    Rule("{", rules.build_delimited_pattern(r"\{/\*", r"\*/\}"), rules.classify_invisible_region),
    Rule("{", r"\{[#:/@][^{}\n]*+\}[ \t]*+$", RegionKind.BLOCK, at_line_start=True),
    Rule("<", r"</?>", RegionKind.HIDDEN),
)
_BRACED_EXPRESSIONS = (
    Rule("{", r"\{(?:[^{}\n]++|\{[^{}\n]*+\})*+\}", RegionKind.LITERAL),
    Rule("{", r"\{(?![^\n}]*+\})" + _UNTIL_BLANK_LINE, RegionKind.BLOCK, at_line_start=True),
)
_REFERENCES = (
    Rule("[", r"\[\^[^\[\]\s]++\]:", RegionKind.BREAK, at_line_start=True),
    Rule("[", r"\[\^[^\[\]\s]++\]", RegionKind.HIDDEN),
    Rule("[", r"(?i:\[\[?_?toc_?\]\]?)[ \t]*+$", RegionKind.BLOCK, at_line_start=True),
    Rule("[", r"\[\[[^\[\]\s]*+\]\](?=[ \t]*+$)", RegionKind.HIDDEN),
    Rule("[", r"\[\[[^\[\]\n]++\]\](?![(\[])|\[-?@[^\[\]\n]++\](?![(\[])", RegionKind.LITERAL),
    Rule("[", rules.LINK_DEFINITION, _classify_link_definition, at_line_start=True),
    # With its content masked, a destination is valid even if it has spaces or template tags.
    Rule("(", rf"(?P<destination>{rules.LINK_DESTINATION})", RegionKind.HIDDEN),
    Rule("*", r"\*\[[^\[\]\n]++\]:.*+", RegionKind.BLOCK, at_line_start=True),
)
_OTHER_EXTENSIONS = (
    # The metadata of a slide, and a snippet inclusion.
    Rule("-", r"^---[ \t]*+\n(?:[a-z][\w-]*+:.*+\n(?:[ \t]++\S.*+\n)*+)++---[ \t]*+$", RegionKind.BLOCK),
    Rule("-", r"-++8<-++.*+", RegionKind.BLOCK, at_line_start=True),
    # A heading marker before a no-break space, which Option+Space types on a Mac.
    Rule("#", r"#{1,6}+\xa0", RegionKind.BREAK, at_line_start=True),
    # An emoji or icon, keyboard keys, a product of numbers and an autolink.
    Rule(":", r"(?<![\w:/]):[a-z][a-z0-9_+-]*+:(?![\w/])", RegionKind.HIDDEN),
    Rule("+", r"(?<![\w+])\+\+[a-z0-9-]++(?:\+[a-z0-9-]++)*+\+\+", RegionKind.LITERAL),
    Rule("*", r"(?<=\d)\*(?=\d)", RegionKind.LITERAL),
    Rule("<", r"<(?:[a-z][a-z0-9+.-]++:|[\w.+-]++@)[^\s<>]++>", RegionKind.LITERAL),
)


@cache
def get_markdown_scanner() -> Scanner:
    """Return the scanner for code, mathematics, HTML, templates, MDX and admonitions in Markdown."""
    return Scanner(
        [
            rules.FENCED_CODE,
            rules.INLINE_CODE,
            # A backtick that opens no code span is masked, so that the CommonMark parser does not pair it either.
            Rule("`", "`++", RegionKind.LITERAL),
            *rules.MATHEMATICS,
            rules.ESCAPE,
            *_ADMONITIONS,
            *rules.TEMPLATE_TAGS,
            *_MDX,
            rules.ATTRIBUTE_LIST,
            *_BRACED_EXPRESSIONS,
            *_REFERENCES,
            *_OTHER_EXTENSIONS,
            *rules.HTML_CONTENT,
            rules.ANY_TAG,
        ],
        extra_trigger=r"^(?:im|ex)port\b",
    )
