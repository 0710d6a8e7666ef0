"""The prefilter of the markup detector loses no match."""

from hypothesis import example, given, settings
from hypothesis import strategies as st

from corpusgen.arrays.texts import Texts
from corpusgen.filters.markup import _MARKUP, detect_markup
from corpusgen.protect.merging import NO_SPANS

FRAGMENTS = [
    *("&", "#", "x", "nbsp", "219", ";", "\\u0", "<", "/", "b", "REF", ">", "[[", "]]", "{{", "{", "|", "''", "=="),
    *("thumb", "miniatura", "px", "(", ")", ",", ".", " ", " ", " de ", "și", "(în ", "(din ", "țară", "`", "$", "'"),
]
MARKUP_ROWS = [
    *("&nbsp;", "&#219;", "&#x219;", "\\u0219", "</B>", "[[a", "a]]", "{{a|", "{|", "'''", "''a''", "thumb|", "9px|"),
    *("miniatura|", "== a ==", "a ()", "a ( , b)", "a (; b)", "de  locuitori", "de .", "(în , b)", "(din )"),
]


@settings(max_examples=300)
@given(st.lists(st.lists(st.sampled_from(FRAGMENTS), max_size=6).map("".join), min_size=1, max_size=20))
@example(MARKUP_ROWS)
def test_detect_markup_matches_unfiltered_search(rows):
    expected = [any(not match["literal"] for match in _MARKUP.finditer(row)) for row in rows]
    assert detect_markup(Texts.from_strings(rows), NO_SPANS).tolist() == expected


def test_detect_markup_finds_every_kind():
    assert detect_markup(Texts.from_strings(MARKUP_ROWS), NO_SPANS).all()
