"""Detection of markup that remains in plain text, and of the gaps caused by removed templates."""

import re

import numpy as np
import pyarrow.compute as pc

from corpusgen.arrays.kernels import Mask
from corpusgen.arrays.texts import Texts
from corpusgen.protect.merging import is_covered
from corpusgen.text.spans import Spans

_HTML_TAGS = "a|b|i|u|p|br|em|strong|span|div|font|small|sub|sup|ref|nowiki|li|ul|td|tr|img|center|blockquote"
_MARKUP = re.compile(
    rf"""
    (?P<literal>`[^`]+`|\$\$.+?\$\$|\$[^$]+\$|\w://\S+)
    | &(?:[A-Za-z][A-Za-z0-9]{{1,9}}|\#\d{{2,6}}|\#[xX][0-9A-Fa-f]{{2,5}});
    | \\u0[0-2][0-9A-Fa-f]{{2}}
    | </?(?i:{_HTML_TAGS})(?:\s[^<>]*=[^<>]*|\s?/)?>
    | \[\[(?=[^\W\d_])|(?<=[^\W\d_])\]\]|\{{\{{(?=[^\W\d_][^{{}}|]*\|)|\{{\||'''|(?<!\S)''(?=\w)[^']+''
    | \b(?:thumb|miniatura|\d+px)\||^==+\s?\w.*==$
    | (?<=\ )\((?:\ ?\)|\ ?[,;])
    | (?<=\bde)\ (?:\ (?=(?:și|de|locuitori|la|în)\b)|\.$)
    | \((?:în|din)\ [,)]
    """,
    re.VERBOSE,
)
_PREFILTER = (
    r"&#?[A-Za-z\pN]+;|\\u0|</?\pL|\[\[|\]\]|\{[{|]|''|(?:thumb|miniatura|px)\||==| \( ?[),;]|de [ .]|\((?:în|din) [,)]"
)
"""An RE2 pattern that matches in every row where `_MARKUP` has a match outside the group `literal`."""
_USER_KINDS = ("given", "term", "pattern")


def detect_markup(texts: Texts, spans: Spans) -> Mask:
    """Return a mask of the rows that have HTML or wiki markup outside code, formulas, URLs and user-defined spans."""
    positions = [
        texts.offsets[row] + match.start()
        for row in pc.indices_nonzero(pc.match_substring_regex(texts.to_arrow(), _PREFILTER)).to_pylist()
        for match in _MARKUP.finditer(texts[row])
        if not match["literal"]
    ]
    matches = np.array(positions, dtype=np.int64)
    user_spans = spans.select(np.array([kind in _USER_KINDS for kind in spans.kinds], dtype=np.bool_)[spans.kind])
    return np.bincount(texts.find_rows(matches[~is_covered(user_spans, matches)]), minlength=len(texts)) > 0
