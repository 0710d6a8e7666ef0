import pickle
import unicodedata

import datasets
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from corpusgen import AlignmentError, UserError, score, score_row
from corpusgen.arrays.kernels import set_kernel_mode
from corpusgen.scoring.metrics import count_kernel, counts
from corpusgen.text.schema import ROW_SCHEMA, Span

STRIPPED = str.maketrans("ăâîșțĂÂÎȘȚ", "aaistAAIST")


def to_nfc(text):
    return unicodedata.normalize("NFC", text)


def to_nfd(text):
    return unicodedata.normalize("NFD", text)


def compute_mean(flags):
    return sum(flags) / len(flags) if flags else None


def score_naively(inputs, targets, predictions, protected, fold):
    """Compute the metrics directly from their definitions. A failed row predicts None everywhere."""
    positions, words, spans, failed_rows = [], [], [], 0
    for x, y, output, row_spans in zip(map(to_nfc, inputs), map(to_nfc, targets), predictions, protected, strict=True):
        failed = output is None or len(to_nfc(output)) != len(x)
        failed_rows += failed
        p = output = [None] * len(x) if failed else to_nfc(output)
        if fold and not failed:
            p = [c if c == y[i] else c.translate(str.maketrans("şţŞŢ", "șțȘȚ")) for i, c in enumerate(p)]
        is_candidate = [
            "".join(c for c in to_nfd(char) if not unicodedata.combining(c)).lower() in [*"aist"] for char in x
        ]
        positions += zip(x, y, p, is_candidate, strict=True)
        word = []
        for i, char in enumerate(y + " "):
            if unicodedata.category(char)[0] in "LM":
                word.append(i)
            elif word:
                words.append((all(p[j] == y[j] for j in word), any(is_candidate[j] for j in word)))
                word = []
        for span in row_spans:
            spans.append(any(p[i] not in (x[i], y[i]) and output[i] != x[i] for i in range(span["start"], span["end"])))
    letters = {}
    for letter in "ăâîșț":
        pairs = [(y.lower() == letter, (p or "").lower() == letter) for _, y, p, _ in positions]
        tp, fp, fn = pairs.count((True, True)), pairs.count((False, True)), pairs.count((True, False))
        letters[letter] = {
            "precision": tp / (tp + fp) if tp + fp else None,
            "recall": tp / (tp + fn) if tp + fn else None,
            "f1": 2 * tp / (2 * tp + fp + fn) if tp + fp + fn else None,
        }
    return {
        "candidate_accuracy": compute_mean([p == y for _, y, p, is_candidate in positions if is_candidate]),
        "diacritic_error_rate": compute_mean([p != y for _, y, p, is_candidate in positions if is_candidate]),
        "unwanted_edit_rate": compute_mean([p != x for x, _, p, is_candidate in positions if not is_candidate]),
        "aligned_unwanted_edit_rate": compute_mean(
            [p != x for x, _, p, is_candidate in positions if not is_candidate and p]
        ),
        "overcorrection_rate": compute_mean([p != x for x, y, p, is_candidate in positions if is_candidate and x == y]),
        "char_accuracy": compute_mean([p == y for _, y, p, _ in positions]),
        "restoration_accuracy": compute_mean([p == y for x, y, p, _ in positions if x != y]),
        "word_accuracy": compute_mean([is_correct for is_correct, _ in words]),
        "candidate_word_accuracy": compute_mean([is_correct for is_correct, has_candidate in words if has_candidate]),
        "span_violation_rate": compute_mean(spans),
        "letters": letters,
        "rows": len(inputs),
        "failed_rows": failed_rows,
    }


FAMILIES = ["aăâãǎ", "AĂÂÅ", "iîí", "IÎİ", "sșş", "SȘŞ", "tțţ", "TȚŢ"]
OTHERS = [*"beR  .-1éßſ汉😀\u2028\x00", "q\u0301"]


@st.composite
def draw_row(draw):
    """Return an input, a target, a prediction, the input's spans, and those spans for the input in NFC."""
    kinds = draw(st.sampled_from([FAMILIES + OTHERS, FAMILIES + OTHERS, FAMILIES, OTHERS]))
    x, y, p = [], [], []
    for kind in draw(st.lists(st.sampled_from(kinds), max_size=12)):
        forms = st.sampled_from(kind if kind in FAMILIES else [kind])
        x.append(draw(forms))
        y.append(draw(forms))
        p.append(draw(st.just(y[-1]) | forms | st.sampled_from([x[-1], y[-1].upper(), y[-1].lower(), *"aȘţe "])))
    edges = sorted(draw(st.lists(st.integers(0, len(x)), max_size=4)))
    forms = [draw(st.sampled_from([to_nfc, to_nfc, to_nfd])) for _ in range(3)]
    spans = [
        [
            {"start": len(form("".join(x[:start]))), "end": len(form("".join(x[:end])))}
            for start, end in zip(edges[::2], edges[1::2], strict=False)
            if start < end
        ]
        for form in (forms[0], to_nfc)
    ]
    x, y, p = (form("".join(text)) for form, text in zip(forms, (x, y, p), strict=True))
    return x, y, draw(st.sampled_from([p, p, p, p, p, None, p + "ș", p[1:], ""])), *spans


def transpose_rows(rows):
    return [[row[column] for row in rows] for column in range(5)]


@pytest.fixture(params=["compiled", "uncompiled", "vectorized"])
def implementation(request, monkeypatch):
    """Select one of the three ways in which the counts are computed."""
    if request.param == "vectorized":
        monkeypatch.setattr(counts, "count_rows", count_kernel._count_rows_vectorized)
    else:
        set_kernel_mode(request.param)
    yield
    set_kernel_mode("auto")


@pytest.mark.usefixtures("implementation")
def test_score_matches_worked_cases(cases):
    for case in cases("scoring.jsonl"):
        result = score(case["inputs"], case["targets"], case["predictions"], case["protected"])
        assert {key: getattr(result, key) for key in case["expected"]} == case["expected"], case["case"]


@pytest.mark.usefixtures("implementation")
@settings(max_examples=150)
@given(st.lists(draw_row(), max_size=3), st.booleans())
def test_score_matches_naive_implementation(rows, fold):
    x, y, p, spans, nfc_spans = transpose_rows(rows)
    assert score(x, y, p, spans, fold_cedillas=fold).as_dict() == score_naively(x, y, p, nfc_spans, fold)


@settings(max_examples=40)
@given(st.lists(draw_row(), max_size=8), st.integers(0, 8))
def test_score_shards_sum_to_total(rows, split_index):
    def score_rows(row_slice):
        return score(
            *transpose_rows(rows[row_slice])[:4], doc_ids=[str(row % 3) for row in range(len(rows))][row_slice]
        )

    total, shards = (
        score_rows(slice(None)),
        [score_rows(slice(split_index)), pickle.loads(pickle.dumps(score_rows(slice(split_index, None))))],
    )
    assert shards[0] + shards[1] == sum(shards) == total
    assert sum(shards).intervals == total.intervals


def test_score_independent_of_chunking(sentences):
    inputs = [text.translate(STRIPPED) for text in sentences]
    predictions = [text.replace("ță", "ta").replace("de ", "de") for text in sentences]
    spans = [[{"start": 0, "end": 1 + row % len(text)}] for row, text in enumerate(sentences)]
    result = score(inputs, sentences, predictions, spans)
    assert result.as_dict() == score_naively(inputs, sentences, predictions, spans, fold=False)
    assert score(*(column * 20 for column in (inputs, sentences, predictions, spans))) == sum([result] * 20)


def test_score_is_perfect_for_unusual_unicode(cases):
    texts = [case["text"] for case in cases("awkward.jsonl")]
    result = score(texts, texts, list(map(to_nfd, texts)))
    assert (result.char_accuracy, result.failed_rows) == (1, 0)


TABLE = {
    "input": ["x", "Vezi a.ro/stiri maine", "si", "tara"],
    "target": ["x", "Vezi a.ro/stiri mâine", "și", "țară"],
    "prediction": ["x", "Vezi a.ro/știri mâine", None, "țara"],
    "protected": [[], [Span(start=5, end=15, kind="url", frozen=True)], None, []],
}


@pytest.mark.parametrize(
    "table",
    [
        lambda: pa.table(TABLE).slice(1),
        lambda: pa.concat_tables([pa.table(TABLE).slice(1, 1), pa.table(TABLE).slice(2)]),
        lambda: pa.table(
            TABLE,
            pa.schema([*map(ROW_SCHEMA.field, ("input", "target", "protected")), ("prediction", pa.string_view())]),
        )[1:],
        lambda: pl.DataFrame(pa.table(TABLE))[1:],
        lambda: pd.DataFrame(TABLE)[1:],
        lambda: datasets.Dataset.from_dict(TABLE).select([3, 1, 2]),
        lambda: datasets.Dataset.from_dict(TABLE).shuffle(1).filter(lambda row: row["input"] != "x"),
        lambda: {name: column.tolist() for name, column in pd.DataFrame(TABLE)[1:].items()},
        lambda: {name: iter(column[1:]) for name, column in TABLE.items()},
    ],
    ids=["arrow", "chunked", "views", "polars", "pandas", "datasets", "filtered", "lists with NaN", "iterators"],
)
def test_score_accepts_every_column_type(table):
    table = table()
    expected = score(*(column[1:] for column in TABLE.values()))
    assert (expected.span_violation_rate, expected.failed_rows) == (1, 1)
    assert score(*(table[name] for name in TABLE)) == expected


@pytest.mark.parametrize(
    ("spans", "message"),
    [
        ([{"start": 0, "end": 5}], "row 1: invalid protected span 0:5 in an input of 4"),
        ([{"start": -1, "end": 2}], "invalid protected span"),
        ([{"start": 2, "end": 2}], "invalid protected span"),
        ([{"start": 0, "end": 2**62}], "invalid protected span"),
        ([{"start": 0, "end": 3}, {"start": 2, "end": 4}], "invalid protected span 2:4"),
        ([{"start": 2, "end": 3}, {"start": 0, "end": 1}], "invalid protected span 0:1"),
        ([{"start": 0.5, "end": 3}], "must be integers"),
        ([{"start": None, "end": 3}], "must be integers"),
        ([None], "list of spans"),
        ([{"from": 0, "to": 3}], "list of spans"),
        ([(0, 3)], "list of spans"),
        ({"start": 0, "end": 3}, "list of spans"),
    ],
)
def test_score_rejects_invalid_spans(spans, message):
    with pytest.raises(UserError, match=message):
        score(["a", "fata"], ["a", "fața"], ["a", "xxxx"], [None, spans])
    with pytest.raises(UserError, match=message.replace("row 1", "row 0")):
        score_row("fata", "fața", "xxxx", spans)


def test_score_rejects_span_inside_grapheme():
    with pytest.raises(UserError, match=r"row 1: .* separates a letter from its combining mark"):
        score(["a", to_nfd("și")], ["a", "și"], ["a", "și"], [[], [{"start": 1, "end": 3}]])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((["a", "b"], ["a", "b"], ["a"]), "2 inputs, 2 targets, 1 predictions"),
        ((["a"], ["a"], ["a"], []), "0 protected"),
        ((["a"], [None], ["a"]), "targets: row 0 is null"),
        (("fata", "fața", "fața"), "not one string"),
        ((["a"], ["a"], {"a": "ă"}), "predictions: .* not a dict"),
        ((["a"], ["a"], {"a"}), "not a set"),
        ((["a"], ["a"], None), "not a None"),
        ((["a"], ["a"], ["\ud800"]), "predictions: .*surrogate"),
        ((["a"], ["a"], [1]), "predictions: expected strings"),
    ],
)
def test_score_rejects_invalid_columns(arguments, message):
    with pytest.raises(UserError, match=message):
        score(*arguments)


@pytest.mark.parametrize(
    ("text", "target", "message"),
    [
        ("fta", "fața", "character 2 is 't'.*lengths are 3 and 4"),
        ("fata", "fața ", "lengths are 4 and 5"),
        ("fsta", "fața", "character 2 is 's'"),
        ("cafe", "café", "e with acute"),
    ],
)
@pytest.mark.usefixtures("implementation")
def test_score_rejects_misaligned_target(text, target, message, monkeypatch):
    monkeypatch.setattr("corpusgen.scoring.metrics.chunks._BLOCK_ROWS", 8)
    with pytest.raises(AlignmentError, match=f"row 9: the target is not aligned.*{message}") as raised:
        score(["a"] * 9 + [text], ["a"] * 9 + [target], [None] * 10)
    assert pickle.loads(pickle.dumps(raised.value)).row == 9


def test_score_row_rejects_length_change():
    assert score_row("tara", "țară", to_nfd("țara")).letters["ț"].recall == 1
    for prediction in ("țară ", "țar", None):
        with pytest.raises(AlignmentError):
            score_row("tara", "țară", prediction)


def test_score_addition_rejects_different_options():
    strict, folded = (score(["si"], ["și"], ["şi"], fold_cedillas=fold) for fold in (False, True))
    assert (strict.candidate_accuracy, folded.candidate_accuracy) == (0.5, 1)
    assert strict.signature != folded.signature
    with pytest.raises(UserError, match="folds cedillas"):
        strict + folded


@pytest.mark.parametrize("column", [list, iter, pa.array, pl.Series, pd.Series, pd.Categorical])
def test_score_accepts_integer_doc_ids(column):
    rows = ["si", "fata", "tara"], ["și", "fața", "țară"], ["și", "fata", "țara"]
    numbered = score(*rows, doc_ids=column([7, 7, 8]))
    assert (numbered.document_count, numbered.intervals) == (2, score(*rows, doc_ids=["7", "7", "8"]).intervals)


def test_score_treats_all_nan_column_as_missing():
    assert score(["si"], ["și"], pd.Series([float("nan")])).failures["missing"] == 1


def test_score_row_rejects_list_argument():
    with pytest.raises(UserError, match="input must be a string, got list"):
        score_row(["si"], "și", "și")


@given(draw_row(), st.booleans())
def test_score_row_matches_score(row, fold):
    expected = score(*([value] for value in row[:4]), fold_cedillas=fold)
    if expected.failed_rows:
        with pytest.raises(AlignmentError):
            score_row(*row[:4], fold_cedillas=fold)
    else:
        assert score_row(*row[:4], fold_cedillas=fold) == expected


def test_overcorrection_rate_counts_added_marks():
    result = score_row("Studiu in vitro", "Studiu in vitro", "Șțudîu în vîțro")
    assert (result.unwanted_edit_rate, result.overcorrection_rate) == (0, 1)
    assert score_row("tara", "țara", "tară").overcorrection_rate == 1 / 2
