import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from corpusgen import Pipeline, UserError
from corpusgen.labels import decode_labels, decode_token_tags, encode_labels, encode_token_tags
from corpusgen.transforms import Casing, OcrChannel, OldOrthography, PartialStrip, Strip, Substitutes, Typos

WORDS = ["Când", "sunt", "față", "ŞI", "São", "www.a.ro/ştiri", "Málaga", "İ", "t\u0301", "🙂", "ÎNȚELEGÂND", "Ș"]
texts = st.lists(st.lists(st.text(max_size=3) | st.sampled_from(WORDS), max_size=8).map(" ".join), max_size=4)
steps = st.lists(
    st.sampled_from([Strip(), PartialStrip(), Substitutes(rate=0.8), Typos(cer=0.2), Casing(rate=1), OcrChannel()]),
    max_size=3,
)


def generate_pairs(rows, steps, seed):
    table = Pipeline([OldOrthography(p=0.3), *steps], seed).batch(rows)
    return table["input"].to_pylist(), table["target"].to_pylist()


@given(texts, steps, st.integers())
def test_decode_labels_inverts_encode_labels(rows, steps, seed):
    inputs, targets = generate_pairs(rows, steps, seed)
    assert decode_labels(inputs, encode_labels(pa.array(inputs, pa.string()), targets)) == targets


@given(texts, steps, st.integers(), st.integers(1, 9))
def test_decode_token_tags_inverts_encode_token_tags(rows, steps, seed, width):
    inputs, targets = generate_pairs(rows, steps, seed)
    # Special tokens at both ends, and tokens that overlap by one character.
    offsets = [
        [(0, 0), *((start, min(start + width + 1, len(text))) for start in range(0, len(text), width)), (0, 0)]
        for text in inputs
    ]
    assert decode_token_tags(inputs, encode_token_tags(inputs, targets, offsets), offsets) == targets


def test_encode_labels_class_values():
    [labels] = encode_labels(["tarã cand, Sãoá á"], ["țară când, Sãoá ă"])
    assert labels.tolist() == [1, 0, -100, 1, -100, -100, 2, -100, -100, -100, -100, 0, 3, -100, 3, -100, 1]


def test_encode_token_tags_values():
    offsets = [[(0, 0), (0, 4), (5, 9), (10, 14), (15, 17)]]
    assert encode_token_tags(["tara tara tara de"], ["țară țara tara de"], offsets) == [[None, "101", "1", "0", None]]


def test_decode_accepts_padded_unfiltered_predictions():
    assert decode_labels(["tara, 5", "Si"], np.ones((2, 9), dtype=np.int32)) == ["țără, 5", "Șî"]
    assert decode_token_tags(["ca de față și"], [["1111", "1", None, "0"]], [[(0, 2), (3, 5), (6, 10)]]) == [
        "că de față și"
    ]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: encode_labels("tara", "țară"), "one string"),
        (lambda: encode_labels(["a"], ["a", "b"]), "targets has 2 rows, but inputs has 1"),
        (lambda: encode_labels(["a", "tra"], ["a", "țară"]), "row 1 of targets differs"),
        (lambda: encode_labels(["a", "tqra"], ["a", "țară"]), "row 1 of targets differs"),
        (lambda: decode_labels(["tara"], [[0, 1]]), "each of the row's 4 characters"),
        (lambda: decode_labels(["ta"], [[0.2, 0.9]]), "float64"),
        (lambda: decode_labels(["ta"], [[0, 7]]), "got 7"),
        (lambda: encode_token_tags(["ța"], ["ța"], [[(0, 3)]]), r"\(0, 3\), which is outside"),
        (lambda: encode_token_tags(["ța"], ["ța"], [(0, 2)]), "pairs"),
        (lambda: decode_token_tags(["ta"], [[]], [[(0, 2)]]), "each of the row's 1 tokens"),
        (lambda: decode_token_tags(["ta"], [[1]], [[(0, 2)]]), "got 1"),
    ],
)
def test_invalid_argument_raises_user_error(call, message):
    with pytest.raises(UserError, match=message):
        call()
