"""Span detection speed: prose against a regular expression baseline, and each detector's worst case."""

from collections.abc import Iterator
from functools import partial
from itertools import batched
from pathlib import Path

import regex

from benchmarks.cases import Case, Peer
from benchmarks.prose import count_megabytes, load_sentences
from benchmarks.timing import Call
from corpusgen import restore
from corpusgen.arrays.texts import Texts
from corpusgen.canonical.canonicalization import canonicalize_texts
from corpusgen.protect.protection import Protection
from corpusgen.protect.technical_patterns import compile_token_pattern

ROWS_PER_CHUNK = 1800

# Each is a prefix and a repeated unit: near misses, which make a backtracking pattern retry at every position.
WORST_CASES = {
    "url": [("", "a."), ("", "ab-"), ("", "www."), ("http://", "."), ("", "a.ro/("), ("", "abcd.de "), ("", "](a")],
    "email": [("", "a@"), ("", "a+"), ("a@", "b."), ("", "a.b%")],
    "path": [("", "/a"), ("", "abc/"), ("", "../"), ("C:", "\\a "), ("", "C:\\"), ("/", "."), ("", "\\"), ("", "a-.")],
    "code": [("", "`"), ("", " ``a"), ("", " ```a"), ("", "a_"), ("", "_"), ("", "aB"), ("", "f("), ("", " $a")],
    "markup": [("", '<a b="'), ("", "--a"), ("", "a::"), ("", "Ab"), ("", "*/ab"), ("", "=$a"), ("", "a()")],
    "foreign": [("", "the "), ("the ", "in "), ("", "the last in in "), ("", "я "), ("", "яa"), ("я", "\u0301")],
    "placeholder": [
        ("", "%("),
        ("", "{a"),
        ("", "{{ a"),
        ("", "&a"),
        ("", "#a-"),
        ("", "%a"),
        ("", "a="),
        ("", "a[0]"),
    ],
    "tex": [("", " \\("), ("", " \\[a"), ("", "\\ab{"), ("\\ab", "{}"), ("", " $ a"), ("", "a@b:"), ("", "$ a\n")],
    "command": [
        ("", "ls "),
        ("", "cat "),
        ("", "comanda zx "),
        ("", "var a\n"),
        ("ls", " -a"),
        ("", "cd x\n"),
        ("", "ab = "),
        ("", "[[a"),
    ],
    "phrase": [("", "in vitro "), ("", "made in "), ("", "Aş "), ("ș", " Kuş"), ("ș", " Bzuş"), ("", "ão")],
    "name": [("", "A"), ("", "A."), ("", "Ana "), ("Ana", " "), ("", "-A"), ("", '"')],
    "terms": [("", "a "), ("", "a a b ")],
    "canonical": [("", "ş"), ("", "a\u00ad"), ("s", "\u0327"), ("", "\u200d"), ("", "s\u200b\u0327"), ("", "a\u0306")],
}
DOCUMENT_TEMPLATES = {
    "text": ("", "{}\n", ""),
    "markdown": ("", "- **Nota:** {} [Sursa](https://a.ro) `cod`\n\n", ""),
    "html": ("<body>", '<p class="a">{} <a href="/a">Sursa</a></p>\n', "</body>"),
    "xml": ("<text>", "<p>{}</p>\n", "</text>"),
    "latex": ("", "{} Vezi~\\cite{{a}} $x$.\n\n", ""),
    "subtitles": ("", "1\n00:00:01,000 --> 00:00:02,000\n{}\n\n", ""),
}
TERMS = Protection(terms=("a " * 20 + "b",))


def create_detection_call(protection: Protection, rows: list[str], rows_per_call: int, scale: int = 1) -> Call:
    chunks = [Texts.from_strings(batch) for batch in batched(rows * scale, rows_per_call, strict=False)]
    return Call(
        lambda: [protection.add_names(*canonicalize_texts(chunk, protection)) for chunk in chunks],
        count_megabytes(rows) * scale,
    )


def create_long_row_call(protection: Protection, prefix: str, unit: str, scale: int) -> Call:
    return create_detection_call(protection, [prefix + unit * (100_000 * scale // len(unit.encode()))], 1)


def create_restore_call(markup_format: str, scale: int = 1) -> Call:
    """Return a call that restores a document with the lexicon, which is fast relative to parsing and the policy."""
    before, template, after = DOCUMENT_TEMPLATES[markup_format]
    rows = [row for row in load_sentences()[:1500] if regex.fullmatch(r"[\p{L} ,.\-]+", row)] * scale
    document = before + "".join(template.format(row) for row in rows) + after
    return Call(lambda: restore(document, "lexicon", format=markup_format), count_megabytes([document]))


def create_cases(temporary_directory: Path) -> Iterator[Case]:
    rows, sample_rows = load_sentences()[:8000], load_sentences()[:500]
    peer = Peer(
        "the patterns alone",
        Call(lambda: [*map(compile_token_pattern().findall, sample_rows)], count_megabytes(sample_rows)),
    )
    terms = Protection(terms=sorted({*regex.findall(r" (\p{Lu}\w{5,})", " ".join(load_sentences()))})[:5000])
    yield Case(
        "Canonical text and every span", partial(create_detection_call, Protection(), rows, ROWS_PER_CHUNK), peer
    )
    yield Case("The same, one sentence a call", partial(create_detection_call, Protection(), sample_rows, 1), peer)
    yield Case(
        "The same, with 5,000 terms", partial(create_detection_call, terms, rows, ROWS_PER_CHUNK), peer, rounds=3
    )
    for markup_format in DOCUMENT_TEMPLATES:
        yield Case(f"restore with the lexicon: {markup_format}", partial(create_restore_call, markup_format), rounds=3)
    for detector, shapes in WORST_CASES.items():
        factories = [
            partial(create_long_row_call, TERMS if detector == "terms" else Protection(), *shape) for shape in shapes
        ]
        yield Case(
            f"Worst row of 100 KB: {detector}",
            max(factories, key=lambda factory: factory(10).measure_time().cpu),
            rounds=3,
        )
