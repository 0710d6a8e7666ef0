import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from corpusgen import Pipeline, score
from corpusgen.arrays.texts import Texts
from corpusgen.models.projection import project_marks

TEXT = st.text(
    st.sampled_from("aaiisstAISTăâîșțĂȚşţãǎéİKbn  \n.😀\u0301\u0307\u0326\u0306") | st.characters(codec="utf-8")
)


def project_row(text, output):
    return project_marks(Texts.from_strings([text]), Texts.from_strings([output]))[0]


@st.composite
def draw_rewrites(draw):
    """Draw a text and an output: unrelated text, or the same letters with other marks and one replaced range."""
    text = unicodedata.normalize("NFC", draw(TEXT))
    start = draw(st.integers(0, len(text)))
    marked = text.translate(str.maketrans("aistăș", draw(st.sampled_from(["ăîșțas", "âÎşţÂS", "ãïšťǎs"]))))
    return text, draw(st.sampled_from([marked, marked[:start] + draw(TEXT) + marked[start + 2 :], draw(TEXT)]))


@given(st.lists(draw_rewrites(), min_size=1, max_size=4))
def test_projection_preserves_length_and_base_letters(pairs):
    texts, outputs = zip(*pairs, strict=True)
    results = project_marks(Texts.from_strings(texts), Texts.from_strings(outputs)).to_list()
    assert [len(unicodedata.normalize("NFC", result)) for result in results] == [*map(len, texts)]
    # As targets, they would be rejected if they differed in more than marks.
    result = score(texts, results, results)
    assert not result.failed_rows
    assert not result.unwanted_edit_rate
    assert results == [*map(project_row, texts, outputs, strict=True)]


@pytest.mark.parametrize(
    ("text", "output", "expected"),
    [
        ("sta si tace", "Iată textul: „Stă și tace.” Atât.", "stă și tace"),
        ("FATA mea  sta", "fața mea stă", "FAȚA mea  stă"),
        ("stiintfica si cartii", "științifică și cărții", "științfică și cărții"),
        ("o casă si", "o casa şi", "o casa și"),
        ("si in tara", "s\u0326i i\u0302n t\u0326ara\u0306", "și în țară"),
        ("Sao Paulo", "São Paulo", "Sao Paulo"),
        ("Țara își așteaptă", "I am sorry, I cannot assist with that.", "Țara își așteaptă"),
        ("tara si", "", "tara si"),
    ],
)
def test_projection_uses_only_aligned_words(text, output, expected):
    assert project_row(text, output) == expected


def test_projection_keeps_marks_after_typo_correction(sentences):
    rows = Pipeline([{"typos": {"cer": 0.05}}, "strip"], seed=1).batch(sentences[::4])
    results = project_marks(Texts.from_arrow(rows["input"]), Texts.from_arrow(rows["clean"])).to_arrow()
    assert score(rows["input"], rows["target"], results).restoration_accuracy > 0.97
