from collections import Counter, defaultdict

import pytest
import regex

from corpusgen import score
from corpusgen.arrays.hashing import compute_row_ids
from corpusgen.arrays.texts import Texts
from corpusgen.scoring.assessment import ScoringOptions, assess_systems, include_echo
from corpusgen.scoring.inputs.gold import GoldData
from corpusgen.scoring.inputs.predictions import read_predictions
from tests.scoring.example import build_example_dataset, corrupt_targets, save_predictions

UNMARKED = str.maketrans("ăâîșțşţ", "aaistst")
WORD = regex.compile(r"[\p{L}\p{M}]+")


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    return build_example_dataset(tmp_path_factory.mktemp("assessment"))


@pytest.fixture(scope="module")
def rows(dataset):
    rows = dataset.read("typos", "test").to_pylist()
    for row, prediction in zip(rows, corrupt_targets([row["target"] for row in rows]), strict=True):
        row |= {"prediction": prediction, "failed": prediction is None or len(prediction) != len(row["input"])}
    return rows


@pytest.fixture(scope="module", params=[1 << 20, 2000], ids=["one chunk", "many chunks"])
def assessment(dataset, request):
    predictions = read_predictions(save_predictions(dataset.directory.parent / "p.parquet", dataset, "typos"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("corpusgen.scoring.metrics.chunks._CHUNK_BYTES", request.param)
        return assess_systems(
            [("faulty", GoldData.from_split(dataset, "typos", "test"), predictions)], ScoringOptions()
        )[0]


def score_rows(rows, **options):
    return score(*([row[name] for row in rows] for name in ("input", "target", "prediction", "protected")), **options)


def iter_words(rows):
    for row in rows:
        for word in WORD.finditer(row["target"]):
            yield row, word, None if row["failed"] else row["prediction"][slice(*word.span())]


def test_assess_systems_matches_score_and_includes_echo(assessment, rows):
    expected = score_rows(rows, doc_ids=[row["doc_id"] for row in rows])
    assert (assessment.result, assessment.intervals) == (expected, expected.intervals)
    assert assessment.echo.result == score_rows([row | {"prediction": row["input"]} for row in rows])


def test_row_breakdowns_match_scoring_each_group(assessment, rows):
    def get_trap_group(row):
        return "without" if compute_row_ids(Texts.from_strings([row["clean"]]))[0] == row["id"] else "with"

    for breakdown, get_group in (("source", lambda row: row["source"]), ("traps", get_trap_group)):
        groups = assessment.extras["breakdowns"][breakdown]
        assert len(groups) == 2
        for group, scores in groups.items():
            expected = score_rows([row for row in rows if get_group(row) == group]).as_dict()
            assert scores == {key: expected[key] for key in scores}


def test_span_kind_breakdown_matches_scoring_each_kind(assessment, rows):
    kinds = assessment.extras["breakdowns"]["span_kind"]
    assert kinds.keys() == {span["kind"] for row in rows for span in row["protected"]}
    for kind, scores in kinds.items():
        expected = score_rows([row | {"protected": [s for s in row["protected"] if s["kind"] == kind]} for row in rows])
        assert scores == {"spans": expected.counts["spans"], "span_violation_rate": expected.span_violation_rate}


def test_word_breakdowns_match_naive_grouping(assessment, rows, dataset):
    forms = defaultdict(set)
    for word in WORD.findall(" ".join(dataset.read("typos", "train")["target"].to_pylist()).lower()):
        forms[word.translate(UNMARKED)].add(word)

    def get_vocabulary_group(row, word):
        train_forms = forms[word[0].lower().translate(UNMARKED)]
        if word[0].lower() in train_forms:
            return "seen, ambiguous" if len(train_forms) > 1 else "seen, one form"
        return "seen only with other marks" if train_forms else "unseen"

    def get_step_group(row, word):
        steps = (edit["step"] for edit in row["edits"] if edit["start"] <= word.end() and edit["end"] >= word.start())
        return next(steps, "(untouched)")

    for breakdown, get_group, group_count in (("vocabulary", get_vocabulary_group, 4), ("step", get_step_group, 3)):
        expected = defaultdict(list)
        for row, word, predicted in iter_words(rows):
            expected[get_group(row, word)].append(predicted == word[0])
        groups = assessment.extras["breakdowns"][breakdown]
        assert len(groups) == group_count
        assert {name: (group["words"], group["word_accuracy"]) for name, group in groups.items()} == {
            name: (len(is_correct), sum(is_correct) / len(is_correct)) for name, is_correct in expected.items()
        }


def test_confusions_and_failures_match_naive_counts(assessment, rows):
    pairs = Counter((word[0], predicted) for _, word, predicted in iter_words(rows) if predicted not in (None, word[0]))
    confusions = assessment.extras["confusions"]
    assert [pair["count"] for pair in confusions] == [count for _, count in pairs.most_common(20)]
    assert all(pairs[pair["target"], pair["prediction"]] == pair["count"] for pair in confusions)

    aligned = [row for row in rows if not row["failed"]]
    letters = Counter(p for row in aligned for p in zip(row["target"].lower(), row["prediction"].lower(), strict=True))
    matrix = assessment.extras["confusion_matrix"]
    assert matrix["ț"]["t"] > 0
    assert all(matrix[y][p] == letters[y, p] for y in "aăâiîsșt" for p in "aăâiîsștț")
    assert assessment.extras["failures"] == dict.fromkeys(
        ("missing", "empty", "whitespace at the ends", "longer", "shorter"), 1
    )


def test_error_samples_label_only_wrong_characters(assessment, rows):
    samples = assessment.error_sampler.get_samples()
    assert {kind for sample in samples for kind in sample.kinds} == {"mark", "edit", "span", "failed"}
    for sample in samples:
        row = rows[sample.row_index]
        assert (sample.id, "failed" in sample.kinds) == (row["id"], row["failed"])
        assert "".join(text for text, _ in sample.target).strip("…") in row["target"]
        for (expected, kind), (predicted, _) in (
            () if row["failed"] else zip(sample.target, sample.prediction, strict=True)
        ):
            assert all((one != other) == bool(kind) for one, other in zip(expected, predicted, strict=True))


def test_assess_systems_renames_system_called_echo_that_edits(dataset, tmp_path):
    gold = GoldData.from_split(dataset, "stripped", "test")
    inputs = dataset.read("stripped", "test")["input"]

    def list_scores(*systems):
        files = [
            read_predictions(save_predictions(tmp_path / f"{n}.parquet", dataset, system=s))
            for n, s in enumerate(systems)
        ]
        assessments = assess_systems([("echo", gold, file) for file in files], ScoringOptions(details=False))
        return [(system.system, system.result.restoration_accuracy) for system in include_echo(assessments)]

    assert list_scores(lambda _: inputs) == [("echo", 0)]
    assert list_scores(list) == [("echo", 0), (f"echo ({tmp_path / '0.parquet'})", 1)]
