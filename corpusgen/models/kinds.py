"""The registry of model kinds that `corpusgen train` can train."""

from typing import NamedTuple


class FineTuningConfig(NamedTuple):
    """The training options of a model kind that starts from a pretrained base model."""

    base: str
    learning_rate: float
    batch_tokens: int


class ModelKind(NamedTuple):
    """The classes and training defaults of one model kind. Classes are import paths, because most need torch."""

    trainable_path: str
    restorer_path: str
    """The restorer class, which is called with the model directory and the model name."""
    runtime_modules: tuple[str, ...] = ("onnxruntime",)
    """The optional libraries that the restorer imports."""
    is_guarded: bool = True
    """Whether the span guard is enabled by default."""
    fine_tuning: FineTuningConfig | None = None
    tracks: tuple[str, ...] = ("restore",)
    validation_rows: int = 5000
    chunk_characters: int = 400_000
    """The approximate size of the chunks to which noise is applied. Training can resume at any chunk boundary."""
    passage_fraction: float = 0.0
    """The fraction of training rows that are joined into passages of several sentences."""
    option_names: tuple[str, ...] = ()
    """The fields of `FineTuningConfig` that the user may set."""


KINDS = {
    "reference": ModelKind(
        "corpusgen.models.reference.trainable:ReferenceTrainable",
        "corpusgen.models.reference.restorer:ReferenceRestorer",
        passage_fraction=0.3,
        option_names=("learning_rate", "batch_tokens"),
    ),
    "bilstm": ModelKind(
        "corpusgen.models.bilstm.trainable:BiLSTMTrainable", "corpusgen.models.bilstm.restorer:BiLSTMRestorer"
    ),
    "encoder": ModelKind(
        "corpusgen.models.encoder.trainable:EncoderTrainable",
        "corpusgen.models.encoder.restorer:EncoderRestorer",
        runtime_modules=("torch", "transformers"),
        fine_tuning=FineTuningConfig(
            "distilbert/distilbert-base-multilingual-cased", learning_rate=1e-4, batch_tokens=512
        ),
        validation_rows=2000,
        chunk_characters=40_000,
        option_names=FineTuningConfig._fields,
    ),
    "generative": ModelKind(
        "corpusgen.models.generative.trainable:GenerativeTrainable",
        "corpusgen.models.generative.restorer:GenerativeRestorer",
        runtime_modules=("torch", "transformers"),
        fine_tuning=FineTuningConfig("google-t5/t5-small", learning_rate=5e-4, batch_tokens=768),
        tracks=("restore", "normalize"),
        validation_rows=500,
        chunk_characters=30_000,
        option_names=FineTuningConfig._fields,
    ),
}
