"""BiLSTM inference with onnxruntime."""

from pathlib import Path

from corpusgen.arrays.kernels import Positions
from corpusgen.arrays.texts import Texts
from corpusgen.models.bilstm.features import compute_scores
from corpusgen.models.restorer import BaseRestorer, RestorerOutput
from corpusgen.models.runtimes.onnx_session import open_onnx_session
from corpusgen.models.tagging.decoding import CandidateScores, tag_candidates


class BiLSTMRestorer(BaseRestorer):
    """A tagger that selects a form for each candidate and changes no other character."""

    def __init__(self, directory: Path, name: str) -> None:
        self.name = name
        self._session, self.traits = open_onnx_session(directory, name)

    def predict(self, texts: Texts) -> RestorerOutput:
        return RestorerOutput(tag_candidates(texts, self.compute_scores))

    def compute_scores(self, texts: Texts, positions: Positions) -> CandidateScores:
        """Return the scores of the candidates at `positions`."""
        return compute_scores(lambda ids: self._session.run(None, {"ids": ids})[0], texts, positions)
