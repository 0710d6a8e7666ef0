import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from corpusgen.arrays.texts import Texts
from corpusgen.arrays.unicode import PROPERTIES
from corpusgen.protect.technical import _TRIGGERS, _extract_candidate_tokens
from corpusgen.protect.technical_patterns import compile_token_pattern

SPANS = {
    "url": [
        "https://exemplu.ro/știri/țara?id=3&x=ă",
        "https://ro.wikipedia.org/wiki/Față_(anatomie)",
        "HTTP://EXEMPLU.RO/A",
        "ftp://ana:parola@gazda:21/fisiere/",
        "http://a.ro/cauta?q[]=tara#sus",
        "www.primaria-brasov.ro",
        "www.exemplu.museum/sala",
        "anunturi.ro",
        "Stiri.ro",
        "știri.ro/țară",
        "europa.eu",
        "spiegel.de",
        "casa.de/stiri",
        "gov.md",
        "m.digi24.ro/știri/țară",
        "x.com/tara",
        "t.co/tara",
        "tara.shop/sapte",
        "localhost:8000/stiri",
        "10.0.0.1/setari",
    ],
    "email": ["ana.tanase+stiri@exemplu.ro", "ștefan_92@poștă.co.uk", "mailto:ana@exemplu.ro", "ANA@EXEMPLU.RO"],
    "path": [
        "/etc/apt/sources.list",
        "/stiri/tara",
        "/stiri",
        "~/acte/situație.pdf",
        "../date/",
        "C:\\Date\\situatie.xlsx",
        "C:\\Program Files\\Arhiva mea\\tara.txt",
        "\\\\server\\acte",
        "src/stiri",
        "date/preturi.csv",
        "arhiva.tar.gz",
        "README.md",
        "main.c",
        ".bashrc",
    ],
    "code": [
        "`git status --short`",
        "``a `b` c``",
        "```\nsi = 1\n```",
        "`vezi https://a.ro acum`",
        "lista_fisiere",
        "NUMAR_MAXIM",
        "__init__",
        "listaDePreturi",
        "ListaDePreturi",
        "citeste()",
        'print("tara mea")',
        "citeste_fisier(cale, mod)",
        "os.path.join(a, b)",
        "self.lista_noua.sorteaza()",
        "std::sort",
        "--fara-stiri",
        "--tara=romania",
        "-rf",
        "$TARA",
        "@ana_tanase",
        '<a href="/stiri" class="tara">',
        "$a_i + \\beta$",
        "$sin(at)$",
        "$ v \\in V$",
        "\\(x \\in A\\)",
        "\\cite[p. 3]{tara}",
        "\\textbf{a \\emph{si} b}",
        "\\partial",
        "&amp;",
        "&#x219;",
        "%s",
        "%1$s",
        "%(ora)s",
        "%{luna}",
        "%TARA%",
        "{oras}",
        "{pret:.2f}",
        "{{ tara mea }}",
        "{% if tara %}",
        "<%= tara %>",
        "#stiri",
        "#știri-din-țară",
        "tara=romania",
        "lista[0]",
        "sdb1",
        "numpy.linalg",
        "Ctrl+Alt+t",
    ],
}


@pytest.mark.parametrize(("kind", "text"), [(kind, text) for kind, texts in SPANS.items() for text in texts])
def test_span_excludes_surrounding_punctuation(span_detector, kind, text):
    for sentence in ("vezi {}", "vezi {}.", "vezi {}, apoi", "(vezi {})", "e la {}?!", "„vezi {}”", "vezi {}… gata"):
        assert span_detector(sentence.format(text)) == [(kind, text)]


@pytest.mark.parametrize(
    "prose",
    [
        "și/sau, el/ea, bunuri/servicii/lucrări, 30 km/h, 5 lei /zi, și /sau",
        "Legea nr. 95/2006, Directiva 2014/24/UE, art.5 alin.(2) lit.c), 12.03.2021, 12/03/2021, ora 8:30",
        "ș.a.m.d., a.c., î.Hr., S.R.L., prof.univ.dr. și nr.de ordine",
        "A plecat.Apoi a venit.Nu știu... poate.eu nu, a plecat.de ieri",
        "într`o zi s`a dus, las` că da` nu",
        "autorul(ii), student(ă), candidatul(a se vedea anexa)",
        "s_a dus într_un sat, _foarte_ bine, subsemnatul ______",
        'Primarul(care a spus "nu știu încă") e <<bine>>, mulțumesc.pt că',
        "opt/nouă, media/țară, 1.000.000.000/an",
        "dă-mi-l, să -l vezi, -5 grade, -- spuse el",
        "costă 5$ sau 6$, între $5 și $7",
        "aceSta este scrIs cu liTere amesTecate",
        "creștere de 50%si 20 %, Ion & Maria; locul #1, nr. #23",
        "c\\nd vii \\n sat, p\\inea e rom\\neasc[",
        "are 20 m2, art5, 3 km2, țară1, a+b, x = 3",
        "CAPITOLUL I. DISPOZIȚII GENERALE ȘI/SAU FINALE",
    ],
)
def test_prose_is_not_frozen(span_detector, prose):
    assert span_detector(prose, marks_only=()) == []


def test_span_excludes_romanian_suffix(span_detector):
    assert span_detector("`cod`-ul de pe anunturi.ro-ul lor, lista_noua-i gata") == [
        ("code", "`cod`"),
        ("url", "anunturi.ro"),
        ("code", "lista_noua"),
    ]


def test_url_host_ends_at_comma(span_detector):
    assert span_detector("pe https://exemplu.ro,după care") == [("url", "https://exemplu.ro")]


def test_markdown_link_targets(span_detector):
    assert span_detector("[aici](https://a.ro/b) și **www.a.ro**, [sus](#ce-înseamnă)") == [
        ("url", "https://a.ro/b"),
        ("url", "www.a.ro"),
        ("url", "#ce-înseamnă"),
    ]


def test_disabled_kind_is_not_reclassified(span_detector):
    assert span_detector("https://a.ro/lista_mea.txt și `www.b.ro`", frozen=["path", "code"]) == [
        ("code", "`www.b.ro`")
    ]
    assert span_detector("`vezi www.b.ro`", frozen=["url"]) == [("url", "www.b.ro")]


FRAGMENTS = [
    "ro",
    "www",
    "tara",
    "Tara",
    "src",
    "txt",
    "c",
    "7z",
    "0x1",
    "80",
    "http://",
    "localhost",
    "()",
    "Ctrl",
    "amp",
    "s",
    *" ./\\_@:-$(),%&;#{}=+[]0",
]


@settings(max_examples=600)
@given(st.lists(st.sampled_from(FRAGMENTS), max_size=8).map("".join))
def test_prefilter_has_no_false_negatives(row):
    texts = Texts.from_strings([row])
    candidate_codes, _ = _extract_candidate_tokens(texts.codes, texts.offsets, _TRIGGERS, PROPERTIES)
    filtered = compile_token_pattern().finditer(str(candidate_codes.data, "utf-32-le"))
    assert [match[0] for match in filtered] == [match[0] for match in compile_token_pattern().finditer(row)]
