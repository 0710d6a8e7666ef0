import numpy as np
import pytest

from corpusgen import Pipeline
from corpusgen.arrays.texts import Texts
from corpusgen.labels.classes import encode_classes
from corpusgen.models.reference.context_model import ContextModel, compute_context_features
from corpusgen.models.reference.features import compute_features
from corpusgen.models.reference.restorer import BUNDLED_MODEL_DIRECTORY, load_vocabulary

pytest.importorskip("torch")

from corpusgen.models.reference.context_training import create_context_model, fit_mixture, train_weights


def compute_row_features(rows):
    return compute_features(Texts.from_strings(rows), load_vocabulary(BUNDLED_MODEL_DIRECTORY))


def test_context_hashes_ignore_marks_and_adjacent_rows(sentences):
    rows = sentences[:30]
    stripped_rows = Pipeline(["strip"], protect=None).batch(rows)["input"].to_pylist()
    separate_hashes = [compute_context_features(compute_row_features([row])).hashes for row in stripped_rows]
    assert np.array_equal(compute_context_features(compute_row_features(rows)).hashes, np.concatenate(separate_hashes))


def test_train_weights_learns_marks_from_context(tmp_path):
    rows = ["o casă mare", "la casa lor", "un râu mare", "e rău tare"]
    features = compute_row_features(rows)
    classes = encode_classes(Texts.from_strings(rows).codes[features.candidate_positions])
    weights = train_weights(create_context_model(10**6).weights, [(compute_context_features(features), classes)] * 10)
    ContextModel(weights, np.tile(np.float32([0, 1, 0]), (5, 1))).write(tmp_path)
    scores = ContextModel.from_directory(tmp_path).mix_scores(np.zeros((len(classes), 4), np.float32), features)
    candidates = compute_context_features(features).candidates
    assert set(classes[candidates]) == {0, 1, 2}
    assert np.array_equal(scores[candidates].argmax(axis=1), classes[candidates])


def test_fit_mixture_recovers_true_coefficients():
    random = np.random.default_rng(0)
    terms, groups = random.normal(size=(20_000, 4, 3)).astype(np.float32), random.integers(0, 2, 20_000)
    expected = np.array([[0.5, 0, 0], [1.5, 0.7, -0.4]])
    classes = ((terms * expected[groups, None]).sum(axis=2) + random.gumbel(size=(20_000, 4))).argmax(axis=1)
    mixture = fit_mixture(terms, groups, classes)
    assert mixture[:2] == pytest.approx(expected, abs=0.06)
    assert mixture[2:].tolist() == [[1, 0, 0]] * 3
