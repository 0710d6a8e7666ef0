import io
import unicodedata
from types import SimpleNamespace

import pytest
import regex
from hypothesis import given, settings
from hypothesis import strategies as st

from corpusgen import UserError
from corpusgen.arrays.texts import Texts
from corpusgen.models.baselines.echo import EchoRestorer
from corpusgen.models.documents.formats import FORMATS
from corpusgen.models.documents.restorer import DocumentRestorer
from corpusgen.models.documents.rows import MAX_ROW_LENGTH
from corpusgen.models.stream import restore_stream, restore_strings

FRAGMENTS = [
    *("fata", "si", "TARA", "in", "ş", "ã", "s\u0326", "a\u0306", "t\u0327", "e\u0301", "\u0301", "\u0340", "\u212b"),
    *(" ", "  ", "\t", "\n", "\r\n", "\r", "\x85", "\u2028", "\ufeff", "\xad", "\u200d", "\0", "```", "`", ".", "-\n"),
]
TEXTS = st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=2), max_size=30).map("".join)

# Blocks of each format. The letter q marks prose, in which a becomes ă, and every other a must stay.
BLOCKS = {
    "text": ["qq q", "q `a a` q", "```\na a\n```", "q &amp; {a} %(a)s q", "$$\na \\in a\n$$", "a@a:~$ cat a", "q #aa"],
    "markdown": [
        *(
            "# q {#a}",
            "q *q*\nq",
            "- [q](a) `a`",
            "~~~a\na\n~~~",
            "q\n\n    a = a",
            "q $a$ q",
            "> q <a\n> id='a'>q</a>",
        ),
        *("[a]: /a", "| q | `a` |\n|---|---|\n| q | q |", "<script>\nvar a\n</script>", "$$\na\n$$"),
    ],
    "html": [
        "<p class='a'>q <a\nhref='a'>q</a></p>",
        "<style>a {}</style>",
        "<p>q &amp; <code>a</code></p>",
        "<!-- a -->",
    ],
    "xml": ["<p a='a'>q <hi>q</hi></p>", "<!-- a -->", "<p>q &amp; q</p>"],
    "latex": ["\\section{q}\\label{a}", "q~\\cite{a} $a$ q", "\\begin{equation}\na\n\\end{equation}", "\\input{a}"],
    "subtitles": [
        "1\n00:00:01,000 --> 00:00:02,000\nq <font face='a'>q</font>\nq",
        "2\n00:00:03,000 --> 00:00:04,000\n{\\an8}q",
    ],
}
EAGER = SimpleNamespace(
    name="eager",
    restore=lambda texts: Texts.from_strings([row.translate(str.maketrans("aist", "ăîșț")) for row in texts.to_list()]),
)


class ShortReadStream(io.BytesIO):
    def read1(self, size):
        return super().read1(3)


def restore_text(restorer, text, source=io.BytesIO, markup_format="text", **options):
    chunks = restore_stream(source(text.encode()), DocumentRestorer(restorer, **options), "text", markup_format)
    return "".join(chunk.text for chunk in chunks)


def strip_marks(text):
    """Remove the Romanian mark, or its substitute, from each composed or decomposed a, i, s and t."""
    romanian = {"a": "\u0306\u0302\u0303\u030c\u0311", "i": "\u0302\u0311", "s": "\u0326\u0327", "t": "\u0326\u0327"}

    def strip_letter(letter):
        base, *marks = unicodedata.normalize("NFD", letter[0])
        return base if len(marks) == 1 and marks[0] in romanian.get(base.lower(), "") else letter[0]

    return regex.sub(r"\p{L}\p{M}*", strip_letter, text)


def capture_model_rows(text, **options):
    rows = []
    spy = SimpleNamespace(name="spy", restore=lambda texts: rows.extend(texts.to_list()) or texts)
    assert restore_text(spy, text, **options) == text
    return rows


@given(TEXTS, st.sampled_from([name for name in FORMATS if name != "xml"]), st.booleans(), st.booleans())
def test_stream_changes_only_marks(text, markup_format, wrapped, fix_marks):
    output = restore_text(EAGER, text, markup_format=markup_format, wrapped=wrapped, fix_marks=fix_marks)
    assert strip_marks(output) == strip_marks(text)


@pytest.mark.parametrize("markup_format", FORMATS)
@settings(max_examples=30)
@given(data=st.data(), line_end=st.sampled_from(["\n", "\r\n"]), wrapped=st.booleans())
def test_stream_changes_all_prose_and_nothing_else(markup_format, data, line_end, wrapped):
    template = "\n\n".join(data.draw(st.lists(st.sampled_from(BLOCKS[markup_format]), min_size=1, max_size=5)))
    template = regex.sub(r"\bq+\b", "Q", f"<text>{template}</text>" if markup_format == "xml" else template)
    document, expected = (template.replace("\n", line_end).replace("Q", word) for word in ("mama", "mămă"))
    assert restore_text(EAGER, document, markup_format=markup_format, wrapped=wrapped, fix_marks=True) == expected


@given(TEXTS, st.booleans())
def test_stream_independent_of_read_size(text, wrapped):
    outputs = {restore_text(EAGER, text, source, wrapped=wrapped) for source in (ShortReadStream, io.BytesIO)}
    assert len(outputs) == 1
    assert capture_model_rows(text, source=ShortReadStream, wrapped=wrapped) == capture_model_rows(
        text, wrapped=wrapped
    )


@given(st.lists(TEXTS, max_size=3))
def test_restore_strings_changes_only_marks(strings):
    assert [*map(strip_marks, restore_strings(EAGER, strings))] == [*map(strip_marks, strings)]
    assert restore_strings(EchoRestorer(), strings) == strings


def test_stream_normalizes_model_input():
    assert capture_model_rows("\ufeff  s\u0326i\xa0ta\xadra \t\r\n\r\nin  casa\rsi\n") == ["și tara", "in casa", "si"]


def test_stream_rewrites_decomposed_letter_only_if_changed(reference):
    assert restore_text(reference, "S\u0326i t\u0327ara e\u0301 mare") == "S\u0326i țara e\u0301 mare"


def test_stream_wrapped_reads_paragraphs():
    assert capture_model_rows("o casa\n  mare\n\nalta\ncasa", wrapped=True) == ["o casa mare", "alta casa"]


@pytest.mark.parametrize("markup_format", ["text", "markdown"])
def test_stream_wrapped_joins_hyphenated_words(markup_format):
    text = "la scoa-\r\nla s-\na dus intr-\no zi, medic-\nprimar din Cluj-\nNapoca, ple\xad\ncat"
    assert capture_model_rows(text, markup_format=markup_format, wrapped=True) == [
        "la scoala s-a dus intr-o zi, medic-primar din Cluj-Napoca, plecat"
    ]


def test_stream_wrapped_keeps_command_line():
    assert restore_text(EAGER, "mama\ncd mama\nmama", wrapped=True) == "mămă\ncd mama\nmămă"


def test_stream_skips_fenced_code():
    text = "inainte\n````python\nsi = 1\n```\nin cod\n````\ndupa ```si``` iar\n```si``` gata"
    assert capture_model_rows(text) == ["inainte", "dupa ```si``` iar", "```si``` gata"]


def test_stream_unpaired_delimiters_skip_no_line():
    assert restore_text(EAGER, "5 $.\nmama\n$ 6, m`e\nmama\nm`e").count("mămă") == 2


@pytest.mark.parametrize("unit", ["Asa si asa. ", "asa ", "a", "a\u0306", "\u0306"])
def test_stream_splits_long_line(unit):
    rows = capture_model_rows(unit * (3 * MAX_ROW_LENGTH // len(unit)))
    assert max(map(len, rows)) <= MAX_ROW_LENGTH + 2
    assert all(row.endswith(unicodedata.normalize("NFC", unit.strip())) for row in rows)


@pytest.mark.parametrize("source_type", [io.BytesIO, ShortReadStream])
def test_stream_yields_before_end_of_input(source_type):
    source = source_type(b"Un rand\n" * 100_000)
    assert next(restore_stream(source, DocumentRestorer(EchoRestorer()), "text")).text.startswith("Un rand\n")
    assert source.tell() < (100 if source_type is ShortReadStream else 100_000)


@pytest.mark.parametrize("source", [io.BytesIO, ShortReadStream])
def test_stream_invalid_utf8_reports_line(source):
    with pytest.raises(UserError, match=r"old\.txt:3: the text is not UTF-8.*iconv"):
        list(restore_stream(source("un\ndoi\nţară\n".encode("cp1250")), DocumentRestorer(EchoRestorer()), "old.txt"))
