"""The schema of `model.json`, which lists a trained model's files and records how it was trained."""

from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, ValidationError

from corpusgen.errors import UserError
from corpusgen.models.kinds import FineTuningConfig
from corpusgen.models.restorer import Track
from corpusgen.system.files import compute_file_sha256, write_file_atomically

FORMAT_VERSION = 2
"""The model format version. Version 2 adds `context.npz` to the reference kind."""
METADATA_FILE = "model.json"
CHECKPOINT_FILE = "checkpoint.pt"


class EpochResult(BaseModel):
    """The training loss and the validation metric of one epoch."""

    number: int
    loss: float
    accuracy: float | None = None
    """On the restore track: candidate accuracy on the validation split, under the training noise."""
    cer: float | None = None
    """On the normalize track: the character error rate on the same rows."""
    failed_rows: int = 0

    @property
    def validation_score(self) -> float:
        """The track's metric, signed so that higher is better."""
        return -self.cer if self.cer is not None else self.accuracy or 0.0


def select_best_epoch(history: list[EpochResult]) -> EpochResult:
    """Return the epoch of `history` with the highest validation score, and the last one in a tie."""
    return max(reversed(history), key=lambda epoch: epoch.validation_score)


class ResourceUsage(BaseModel):
    """The resources that a run used over all epochs. A row is counted each time it is sampled."""

    rows: int = 0
    characters: int = 0
    rows_left_out: int = 0
    """The sampled rows that the base model's tokenizer or context window cannot represent."""
    steps: int = 0
    parameters: int = 0
    trained_parameters: int = 0
    seconds: float = 0
    """Wall-clock time, including validation and excluding work lost to an interruption."""
    cpu_seconds: float = 0
    """CPU time of the main process, without batch workers."""
    device: str = "cpu"
    precision: str = "float32"
    threads: int = 1


class TrainingConfig(BaseModel):
    """Every parameter that determines a run's result."""

    kind: str
    dataset: str
    dataset_digest: str
    background: list[str]
    epochs: int
    seed: int
    noise: list[dict[str, Any]]
    track: Track = "restore"
    rows_per_epoch: int | None = None
    validation_rows: int = 5000
    base: str | None = None
    """A Hub id, or a directory's name without its path."""
    base_digest: str | None = None
    """The SHA-256 of a base directory's files."""
    learning_rate: float | None = None
    batch_tokens: int | None = None
    init_digest: str | None = None
    """The SHA-256 of the `model.json` of the trained model that the run started from."""

    @property
    def tuning(self) -> FineTuningConfig:
        """The fine-tuning parameters of a kind that has a base model."""
        return FineTuningConfig(*(getattr(self, name) for name in FineTuningConfig._fields))


class _FormatHeader(BaseModel):
    format: Literal["corpusgen-model"] = "corpusgen-model"
    format_version: int = FORMAT_VERSION


class ModelMetadata(_FormatHeader):
    """The content of `model.json`."""

    corpusgen: str
    plan: TrainingConfig
    history: list[EpochResult] = []
    spent: ResourceUsage | None = None
    files: dict[str, str] = {}
    """The SHA-256 of each of the model's files. Empty until training has finished."""

    @classmethod
    def from_directory(cls, directory: Path) -> Self:
        """Read the metadata of the model in `directory`.

        Raises:
            UserError: The file is missing or corrupt, or its format version is newer than `FORMAT_VERSION`.
        """
        path = directory / METADATA_FILE
        if not path.is_file():
            raise UserError(f"{directory} has no {METADATA_FILE}; expected a directory written by `corpusgen train`")
        try:
            if (version := _FormatHeader.model_validate_json(path.read_bytes()).format_version) > FORMAT_VERSION:
                raise UserError(
                    f"{path} has format version {version}, and this corpusgen reads up to {FORMAT_VERSION}; "
                    "upgrade corpusgen"
                )
            return cls.model_validate_json(path.read_bytes())
        except ValidationError:
            raise UserError(f"{path} is corrupt, or was not written by `corpusgen train`") from None

    def write(self, directory: Path) -> None:
        """Write `model.json` atomically into `directory`."""
        write_file_atomically(directory / METADATA_FILE, self.model_dump_json(indent=1) + "\n")

    def verify_files(self, directory: Path) -> None:
        """Check the model's files in `directory` against their checksums.

        Raises:
            UserError: Training has not finished, or a file is missing or corrupt.
        """
        if not self.files:
            raise UserError(
                f"training has not finished in {directory}; run the same `corpusgen train` again to resume it"
            )
        for name, digest in self.files.items():
            if not (directory / name).is_file() or compute_file_sha256(directory / name) != digest:
                raise UserError(f"{directory / name} is missing or corrupt; copy or train the model again")
