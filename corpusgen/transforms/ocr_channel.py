"""The `ocr_channel` step."""

from functools import lru_cache
from hashlib import sha256
from importlib.resources import files

from pydantic import JsonValue

from corpusgen.arrays.randomness import RowRandom
from corpusgen.ocr.channel.counts import ChannelCounts
from corpusgen.ocr.channel.model import ChannelModel
from corpusgen.text.batch import Batch
from corpusgen.text.edits import Edits
from corpusgen.transforms.base import Transform, cache_step_method
from corpusgen.transforms.ocr import OcrRate
from corpusgen.transforms.parameters import RecipePath


class OcrChannel(Transform):
    """Simulate OCR errors with a model fitted to real OCR output, without Tesseract and thousands of times faster."""

    cer: OcrRate = 0.1
    """The character error rate outside frozen spans."""
    model: RecipePath | None = None
    """A file from `corpusgen fit-channel`. The default is a bundled model fitted to the `ocr` step."""

    def propose(self, batch: Batch, random: RowRandom) -> Edits:
        return self._load_channel()[0].sample_edits(batch, random, self.cer) if self.cer else Edits.create_empty()

    def prepare(self) -> dict[str, JsonValue]:
        channel, digest = self._load_channel()
        provenance = channel.counts.model_dump(include={"origin", "characters", "cer"})
        return {"simulated": True, "model_sha256": digest, "fitted_to": provenance}

    @cache_step_method
    def _load_channel(self) -> tuple[ChannelModel, str]:
        path = self.model or files("corpusgen.ocr.channel") / "tesseract.json"
        return _parse_channel(path.read_bytes(), str(path))


# A worker unpickles a new step instance for each task, so the per-instance cache is not sufficient.
@lru_cache(maxsize=4)
def _parse_channel(data: bytes, file_name: str) -> tuple[ChannelModel, str]:
    return ChannelModel(ChannelCounts.from_json(data, file_name)), sha256(data).hexdigest()
