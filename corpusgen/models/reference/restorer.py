"""Inference for a model of the reference kind, with onnxruntime."""

from itertools import pairwise
from pathlib import Path

import numpy as np

from corpusgen.arrays.kernels import Positions, prefer_fallbacks
from corpusgen.arrays.texts import Texts
from corpusgen.labels.classes import CLASS_COUNT
from corpusgen.models.metadata import ModelMetadata
from corpusgen.models.reference.context_model import CONTEXT_FILE, ContextModel
from corpusgen.models.reference.features import add_input_bonus, compute_features
from corpusgen.models.reference.vocabulary import BUNDLED_DICTIONARY_PATH, ModelVocabulary
from corpusgen.models.restorer import BaseRestorer, RestorerOutput
from corpusgen.models.runtimes.onnx_session import open_onnx_session
from corpusgen.models.tagging.decoding import CandidateScores, iter_windows, tag_candidates
from corpusgen.system.disk_cache import cache_on_disk

BUNDLED_MODEL_DIRECTORY = BUNDLED_DICTIONARY_PATH.parent
DICTIONARY_FILE, COUNTS_FILE = BUNDLED_DICTIONARY_PATH.name, "counts.parquet"

# A long row is processed a window at a time, with a margin of context on each side.
_WINDOW_WORDS, _MARGIN_WORDS = 512, 48


def load_vocabulary(directory: Path) -> ModelVocabulary:
    """Load the dictionary and the word counts of the model in `directory`."""
    return _load_bundled_vocabulary() if directory == BUNDLED_MODEL_DIRECTORY else _read_vocabulary(directory)


@cache_on_disk
def _load_bundled_vocabulary() -> ModelVocabulary:
    with prefer_fallbacks():
        return _read_vocabulary(BUNDLED_MODEL_DIRECTORY)


def _read_vocabulary(directory: Path) -> ModelVocabulary:
    # Imported here because it needs polars, which a cached vocabulary does not.
    from corpusgen.models.reference.vocabulary_building import read_vocabulary

    return read_vocabulary(directory / DICTIONARY_FILE, directory / COUNTS_FILE)


class ReferenceRestorer(BaseRestorer):
    """Selects a form for each candidate and makes no other edit. `load_restorer` adds the span guard."""

    def __init__(self, directory: Path = BUNDLED_MODEL_DIRECTORY, name: str = "reference") -> None:
        self.name = name
        self._session, self.traits = open_onnx_session(directory, name)
        self._vocabulary = load_vocabulary(directory)
        # A model of format version 1 has no context model.
        has_context_model = CONTEXT_FILE in ModelMetadata.from_directory(directory).files
        self._context_model = ContextModel.from_directory(directory) if has_context_model else None

    def predict(self, texts: Texts) -> RestorerOutput:
        """Return `texts` with each candidate in its most probable form."""
        return RestorerOutput(tag_candidates(texts, self.compute_scores))

    def compute_scores(self, texts: Texts, positions: Positions) -> CandidateScores:
        """Return the logits of the candidates at `positions`, which are all the candidates of `texts`."""
        features = compute_features(texts, self._vocabulary)
        offsets = features.word_candidate_offsets.tolist()
        scores = np.empty((len(positions), CLASS_COUNT), dtype=np.float32)
        # Each row runs alone: in a batch, the rounding of a matrix product would depend on the other rows.
        for row_start, row_end in pairwise(features.row_word_offsets.tolist()):
            for output, context in iter_windows(row_start, row_end, _WINDOW_WORDS, _MARGIN_WORDS):
                first, end, base = offsets[output.start], offsets[output.stop], offsets[context.start]
                if first < end:
                    window_scores = self._session.run(None, features.get_inputs(context.start, context.stop))[0]
                    scores[first:end] = window_scores[first - base : end - base]
        if self._context_model:
            scores = self._context_model.mix_scores(scores, features)
        return add_input_bonus(scores, texts, features)
