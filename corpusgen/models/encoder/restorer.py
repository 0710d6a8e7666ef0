"""Encoder tagger inference with torch."""

from pathlib import Path

import torch

from corpusgen.arrays.texts import Texts
from corpusgen.models.encoder.network import EncoderNetwork
from corpusgen.models.restorer import BaseRestorer, RestorerOutput
from corpusgen.models.runtimes.pretrained_loading import get_network_traits
from corpusgen.models.tagging.decoding import tag_candidates


class EncoderRestorer(BaseRestorer):
    """A tagger that selects a form for each candidate and changes no other character."""

    def __init__(self, directory: Path, name: str) -> None:
        self.network = EncoderNetwork(directory)
        self.network.load_head(directory)
        self.network.to("cuda" if torch.cuda.is_available() else "cpu").eval()
        self.name, self.traits = name, get_network_traits(self.network.encoder)

    def predict(self, texts: Texts) -> RestorerOutput:
        return RestorerOutput(tag_candidates(texts, self.network.compute_scores))
