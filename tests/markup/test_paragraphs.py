"""Each case lists the rendered paragraphs. Text that is rendered but not editable is written as ⟦text⟧."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from corpusgen.errors import UserError
from corpusgen.markup.plain_text import find_stable_length
from corpusgen.markup.registry import detect_markup_format, find_paragraphs
from corpusgen.markup.segments import SegmentKind, render_paragraph
from corpusgen.text.markup_formats import MARKUP_EXTENSIONS

MARKDOWN = [
    ("# Titlu {#titlu-unu}\n\nUn **text** pe\ndoua linii.", ["Titlu", "Un text pe doua linii."]),
    ("##\xa0Titlu", ["Titlu"]),
    ("## Titlu[[titlu-unu]]", ["Titlu"]),
    ("---\n# comentariu\nslug: tara\n\ntags:\n  - stiri\n---\nText.", ["Text."]),
    ("+++\n[extra]\nid = 'tara'\n+++\nText.", ["Text."]),
    ('{\n  "slug": "tara"\n}\n\nText.', ["Text."]),
    ("Title: Stiri\nSlug: stiri-din-tara\n\nText.", ["Text."]),
    ("<!-- licenta -->\n---\nid: tara\n---\nText.", ["Text."]),
    ("---\n\nPrimul paragraf.\n\n---\n\nAl doilea.", ["Primul paragraf.", "Al doilea."]),
    ("Unu.\n\n---\nlayout: pagina\n---\n\nDoi.", ["Unu.", "Doi."]),
    ("Fie $a*b*c$ si $ v \\in V$ si $ n $.", ["Fie ⟦$a*b*c$⟧ si ⟦$ v \\in V$⟧ si ⟦$ n $⟧."]),
    ("Fie $a +\nb$ si \\(x \\in A\\) sau \\\\(t\\\\).", ["Fie ⟦$a + b$⟧ si ⟦\\(x \\in A\\)⟧ sau ⟦\\\\(t\\\\)⟧."]),
    ("Fie $a \\in A\n- t$ si $t \\\n+ a$.", ["Fie ⟦$a \\in A - t$⟧ si ⟦$t \\ + a$⟧."]),
    ("Vreau $$ azi.\n\nSi maine.\n\nTot $$ vreau.", ["Vreau $$ azi.", "Si maine.", "Tot $$ vreau."]),
    ("Era într`o zi si s`a dus cu $ suma + t $.", ["Era într⟦`⟧o zi si s⟦`⟧a dus cu ⟦$ suma + t $⟧."]),
    ("- cu $ aici\n- si $ acolo", ["cu $ aici", "si $ acolo"]),
    ("!!! note Încă un titlu, fără ghilimele\n\n    text", ["Încă un titlu, fără ghilimele", "text"]),
    ("Fie\n$$\na \\in A\n\n- t\n$$\nunde.", ["Fie", "unde."]),
    ("Fie $$ a \\\\ b $$ aici.", ["Fie ⟦$$ a \\\\ b $$⟧ aici."]),
    ("\\[\nsuma + tara\n\\]\n\n\\begin{align*}\na \\in A\n\\end{align*}", []),
    ("Vezi \\[1\\] si \\[nota lui\\].", ["Vezi [1] si [nota lui]."]),
    ("Costa 5$ sau 10$, nu $5 si $10, nici 1 $ sau 2 $.", ["Costa 5$ sau 10$, nu $5 si $10, nici 1 $ sau 2 $."]),
    ("Semnul $ apare in $x \\in A$.", ["Semnul $ apare in ⟦$x \\in A$⟧."]),
    ("| a | b |\n|--|--|\n| $|t|$ mare | `a|s` mic |", ["a", "b", "⟦$|t|$⟧ mare", "⟦`a|s`⟧ mic"]),
    ("> ~~~\n> var tara\n> ~~~\n\n1. Pas\n   ````md\n   ```\n   cat\n   ````\n2. Gata", ["Pas", "Gata"]),
    ("Asa:\n\n    cat lista\n\n    Aceasta este *proza*\n    indentata.", ["Asa:", "Aceasta este proza indentata."]),
    ("Asa:\n\n    Error.\n\n    Import-Module tara | Sort.", ["Asa:"]),
    (
        '!!! note "Cazul $t$"\n\n    text\n\n        cat lista\n\n    === "Fila"\n\n        - mic\n\nGata.',
        ["Cazul ⟦$t$⟧", "text", "Fila", "mic", "Gata."],
    ),
    ("- Pas\n\n    ??? tip\n        sfat\n\n        ```\n        cat\n        ```", ["Pas", "sfat"]),
    (":::tip[Sfat]\nUnu.\n:::\n\n::: {.nota}\nDoi.\n:::", ["Sfat", "Unu.", "Doi."]),
    ("> [!NOTE]\n> Unu.\n\n> [!tip]- Sfat\n> Doi.", ["Unu.", "Sfat", "Doi."]),
    ("Unu.\n[tara]: /tara\n\n[^nota]: O nota.\n[in-tara]: https://a.ro", ["Unu.", "O nota."]),
    ("Un _text_[^nota] scurt.\n\n[^nota]: O nota.", ["Un text scurt.", "O nota."]),
    ("Vezi [unu][tara], [tara] si [doi][lipsa].\n\n[tara]: /tara 'T'", ["Vezi unu, ⟦tara⟧ si [doi]⟦[lipsa]⟧."]),
    ("Vezi [ghidul]({{ baza }}/a b){: .lat} ![poza](a.png)<http://a.ro>", ["Vezi ghidul ⟦<http://a.ro>⟧"]),
    ("Vezi [[alta pagina]] si [@tara, p. 3].", ["Vezi ⟦[[alta pagina]]⟧ si ⟦[@tara, p. 3]⟧."]),
    (
        "import {\n  Tara\n} from './a'\n\nexport const a = {\n  tara: 1\n}\n\nimport masiv de grau",
        ["import masiv de grau"],
    ),
    ("<Fila a={[\n {t: () => 1},\n]}>\n    Text **mare** {props.tara}.\n</Fila>", ["Text mare ⟦{props.tara}⟧."]),
    ("{#if tara}\nUnu {/* nota */}doi.\n{/if}", ["Unu doi."]),
    ("{% highlight c %}\nint tara;\n{% endhighlight %}\nSalut, {{ nume }}{% if a %}!", ["Salut, ⟦{{ nume }}⟧!"]),
    ('{{< highlight go >}}\ntara := 1\n{{< /highlight >}}\n{{% nota a="tara" %}}\nText.', ["Text."]),
    ("<div\n id='tara'><p>Unu &amp; <code>a&lt;b</code></p>\n<script>\n\nvar tara\n</script></div>", ["Unu & ⟦`a<b`⟧"]),
    ("Scrie <nume> :tada: si ++ctrl+a++.<!-- tara\n\n--> 2*3*4", ["Scrie ⟦<nume>⟧ si ⟦++ctrl+a++⟧. 2⟦*⟧3⟦*⟧4"]),
    ('[TOC]\n\n*[TVA]: taxa\n\n--8<-- "tara.cpp"\n\n- [x] gata', ["gata"]),
]
TEXT = [
    ("Costa 5.000 $.\nUn rand.\nAlt rand cu $x.", ["Costa 5.000 $.", "Un rand.", "Alt rand cu $x."]),
    (
        "Costa 5 $, iar in $ pare putin.\nEra într`o zi si s`a dus.",
        ["Costa 5 $, iar in $ pare putin.", "Era într`o zi si s`a dus."],
    ),
    ("un ` aici\nalt ` acolo, $t$", ["un ` aici", "alt ` acolo, ⟦$t$⟧"]),
    ("unu\n  doi &amp; trei\n\n- a<b si c>d", ["unu", "doi & trei", "- a<b si c>d"]),
    ("unu\n~~~c\nint tara;\n~~~\n$$\na \\in A\n$$\ndoi", ["unu", "doi"]),
    ('Vezi <a\n href="tara">aici</a><style>\n.tara {}\n</style>.', ["Vezi aici."]),
    ("---\nslug: tara\n---\n# Titlu {#titlu}\n[a](tara)\n[b]: /tara", ["# Titlu", "[a]"]),
    ("[Ana]: salut\n~~~ Capitolul ~~~\ndoi", ["[Ana]: salut", "~~~ Capitolul ~~~", "doi"]),
]
HTML = [
    ("<title>Titlu</title><script>a<b</script><p>Un\n<b>&icirc;n</b>ger<p>Doi", ["Titlu", "Un înger", "Doi"]),
    ("<p>Scrie <code>cat <b>a</b></code>.</p><pre>cat\ntara</pre><svg><text>x</text></svg>", ["Scrie ⟦`cat a`⟧."]),
    (
        "<p>Fie \\(a \\in A\\), {{ tara }} <?php $a->tara ?>da<!-- tara --></p>",
        ["Fie ⟦\\(a \\in A\\)⟧, ⟦{{ tara }}⟧ da"],
    ),
    ("<p>Unu<br>doi.<br/>Trei<sup class='reference'>[1]</sup>.", ["Unu doi.", "Trei."]),
    ('<p>Marca <span translate="no">Tara <span>A</span></span> e', ["Marca ⟦`Tara A`⟧ e"]),
]
XML = [
    (
        "<?xml version='1.0' encoding='latin-1'?><TEI><teiHeader><p>Antet lung</p></teiHeader><text><head>Unu</head>"
        "<p>Ța<hi>ra</hi> &amp;<note>O nota.</note> ma-<pb/>re<lb/>cu\n<lb break='no'/> vant</p></text></TEI>",
        ["Unu", "Țara & ma-re cuvant", "O nota."],
    ),
    ("<p>A <choice><sic>zis</sic><corr>spus</corr></choice> <code>tara</code>.</p>", ["A spus ⟦`tara`⟧."]),
    ("<r><id>tara</id><t>Doua cuvinte</t><t><![CDATA[<b>Alte</b> vorbe]]></t></r>", ["Doua cuvinte", "Alte vorbe"]),
    ("<s>\n<w>Vin</w>\n<w join='right'>azi</w>\n<pc>.</pc></s>", ["Vin azi."]),
    ('<!DOCTYPE p [<!ENTITY a "x">]><p>Un&nbsp;om &a;</p>', ["Un\xa0om &a;"]),
]
LATEX = [
    (
        "\\section*[S]{Retele}\\label{sec:retele}\nVezi~\\ref{fig:tara} % nota\n  aici.",
        ["Retele", "Vezi ⟦\\ref{fig:tara}⟧ aici."],
    ),
    ("Un \\emph{om} {\\bf mare}\\footnote{O nota.} \\href{a%b}{vine}.", ["Un om mare vine.", "O nota."]),
    (
        "\\begin{equation}\n\na \\in A\\end{equation}\\[t\\] Fie $t \\in T$, \\verb|tara|.",
        ["Fie ⟦$t \\in T$⟧, ⟦\\verb|tara|⟧."],
    ),
    ("\\begin{tabular}[t]{ls}unu & doi\\\\[2in]\\end{tabular}\\includegraphics[a=1in]{masina}", ["unu", "doi"]),
    ("\\c{S}i \\^{\\i}n \\u{a}sta 5\\% \\vskip 2in \\macro{tara}", ["Și în ăsta 5% ⟦\\vskip 2in⟧ ⟦\\macro{tara}⟧"]),
    ("\\begin{itemize}\\item<2-> unu\n\\item[a)] doi\\end{itemize}", ["unu", "doi"]),
]
SUBTITLES = [
    (
        "1\n00:00:01,000 --> 00:00:02,000\n{\\an8}<i>Plec\nmaine</i>\n\n2\n00:00:02,100 --> 00:00:03,000\nla tara.\n"
        "3\n00:00:04,000 --> 00:00:05,000\n- Vii?\n- Da.\n",
        ["Plec maine la tara.", "- Vii?", "- Da."],
    ),
    (
        "WEBVTT\nKind: captions\n\nSTYLE\n::cue {}\n\nintro\n00:01.000 --> 00:02.000 align:start\n"
        "<v Ana>Salut &amp; pa!\n\nNOTE tara\nmare\n\n00:03.000 --> 00:04.000\nGata.",
        ["Salut & pa!", "Gata."],
    ),
]
CASES = {"markdown": MARKDOWN, "text": TEXT, "html": HTML, "xml": XML, "latex": LATEX, "subtitles": SUBTITLES}


def render_document(document, markup_format):
    return [
        render_paragraph(
            [it._replace(text=f"⟦{it.text}⟧") if it.kind is SegmentKind.LITERAL else it for it in segments]
        )
        for segments in find_paragraphs(document, markup_format)
    ]


def assert_valid_segments(document, markup_format):
    segments = sorted(segment for paragraph in find_paragraphs(document, markup_format) for segment in paragraph)
    previous_end = 0
    for start, end, text, kind in segments:
        assert previous_end <= start <= end <= len(document)
        assert kind is not SegmentKind.PROSE or text == document[start:end]
        previous_end = end


@pytest.mark.parametrize(
    ("markup_format", "document", "expected"),
    [(name, *case) for name, cases in CASES.items() for case in cases],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_find_paragraphs_rendered_text(markup_format, document, expected):
    for variant in (document, "\ufeff" + document.replace("\n", "\r\n"), document.replace("\n", "\r") + "\r"):
        assert render_document(variant, markup_format) == expected
        assert_valid_segments(variant, markup_format)


FRAGMENTS = sorted(
    {part for cases in CASES.values() for document, _ in cases for part in re.findall(r"\w+|\W{1,3}", document)}
    | {"\r\n", "\r", "\t", "    ", "\0", "ș", "😁", "\ufdd0", "\u2e4f", "\n!!! note\n    "}
)
DOCUMENTS = st.lists(st.sampled_from(FRAGMENTS), max_size=40).map("".join)


@pytest.mark.parametrize("markup_format", ["markdown", "text", "html", "latex", "subtitles"])
@settings(max_examples=60)
@given(document=DOCUMENTS)
def test_find_paragraphs_segments_are_disjoint(markup_format, document):
    assert_valid_segments(("0:1 --> 0:2\n" if markup_format == "subtitles" else "") + document, markup_format)


@pytest.mark.parametrize("document", [document for document, _ in TEXT])
def test_find_stable_length_prefix_is_final(document):
    expected = find_paragraphs(document, "text")
    for length in range(len(document)):
        paragraphs = find_paragraphs(document[: find_stable_length(document[:length])], "text")
        assert paragraphs == expected[: len(paragraphs)]
    assert find_stable_length(document + "\n") == len(document) + 1


def test_find_paragraphs_malformed_xml():
    with pytest.raises(UserError, match="line 3: not well-formed XML"):
        find_paragraphs("\n<a>\n</b>", "xml")


@pytest.mark.parametrize(
    ("opening", "expected"),
    [
        ("<!DOCTYPE html>\n<p>a", "html"),
        ("<?xml version='1.0'?><a/>", "xml"),
        ("\\documentclass{article}", "latex"),
        (SUBTITLES[0][0], "subtitles"),
        ("---\nid: a\n---\n", "markdown"),
        ("# Titlu\n\nVezi [a](b).", "markdown"),
        ("# de sus\n\n    Un paragraf.\n- unu", "text"),
    ],
)
def test_detect_markup_format_from_content(opening, expected):
    assert detect_markup_format(opening) == expected
    assert expected in MARKUP_EXTENSIONS.values()
