"""Prose extraction from SubRip and WebVTT subtitles."""

import re
from collections.abc import Iterator
from functools import cache

from corpusgen.markup.scanner import RegionKind, Rule, Scanner, add_scanned_text, normalize_line_ends
from corpusgen.markup.segments import Paragraph, ParagraphBuilder

CUE_TIMING = re.compile(r"^[ \t]*+\d++:[\d:]++(?:[.,]\d++)?[ \t]*+--?>[ \t]*+\d++:\d", re.MULTILINE)

_LINE = re.compile(r"\S(?:.*\S)?")
_STYLE_TAG = r"</?[A-Za-z\d][^<>\n]*+>|\{\\[^{}\n]*+\}"
_SENTENCE_END = re.compile(r"""[.!?…♪][\s"”»')\]]*+\Z|[\])]\Z""")
_MAX_CUES_PER_PARAGRAPH = 10


@cache
def _get_scanner() -> Scanner:
    return Scanner([Rule("<{", _STYLE_TAG, RegionKind.HIDDEN)])


def find_subtitle_paragraphs(document: str) -> list[Paragraph]:
    """Return the text of the cues. A sentence that continues in the next cue stays in one paragraph."""
    builder = ParagraphBuilder(document)
    text = normalize_line_ends(document)
    previous, previous_end, cue_count = "", 0, 0
    for line, starts_cue in _find_cue_lines(text):
        content = re.sub(_STYLE_TAG, "", line[0]).strip()
        cue_count += starts_cue
        is_new_speaker = content.startswith(("-", "–", "—")) or line[0].startswith("<v")
        continues = not _SENTENCE_END.search(previous) and (content[:1].islower() or _has_mid_sentence_end(previous))
        if is_new_speaker or (starts_cue and not (continues and cue_count < _MAX_CUES_PER_PARAGRAPH)):
            builder.end_paragraph()
            cue_count = 0
        else:
            builder.add_substitute(previous_end, previous_end + 1, " ")
        add_scanned_text(builder, _get_scanner(), text, *line.span())
        previous, previous_end = content, line.end()
    return builder.build_paragraphs()


def _has_mid_sentence_end(line: str) -> bool:
    """Return whether `line` ends with a comma or a short lowercase word, such as the preposition before a name."""
    last_word = line.rpartition(" ")[2]
    return line.endswith(",") or (last_word.islower() and last_word.isalpha() and len(last_word) <= 3)


def _find_cue_lines(text: str) -> Iterator[tuple[re.Match[str], bool]]:
    """Yield each line of cue text, and whether it is the first of its cue."""
    is_webvtt = text.lstrip().startswith("WEBVTT")
    lines = list(_LINE.finditer(text))
    is_timing = [bool(CUE_TIMING.match(line[0])) for line in lines] + [False]
    is_in_cue = False
    for index, line in enumerate(lines):
        follows_blank_line = index > 0 and text.count("\n", lines[index - 1].end(), line.start()) > 1
        # In WebVTT, a block without a timing is a comment or a style sheet. In SubRip, it is stray cue text.
        is_identifier = is_timing[index + 1] and (line[0].isdigit() or (follows_blank_line and is_webvtt))
        if is_timing[index]:
            is_in_cue = True
        elif is_identifier or (is_webvtt and follows_blank_line and line[0].startswith(("NOTE", "STYLE", "REGION"))):
            is_in_cue = False
        elif is_in_cue:
            yield line, is_timing[index - 1]
