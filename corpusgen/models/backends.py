"""One backend class for each form of model spec.

A backend imports its libraries only in `load`, so that a model's measured load time and memory exclude other models'.
"""

import os
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from importlib.util import find_spec
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, ClassVar, Self

from corpusgen.errors import UserError
from corpusgen.models.kinds import KINDS, ModelKind
from corpusgen.models.metadata import METADATA_FILE, ModelMetadata
from corpusgen.models.options import ModelOptions
from corpusgen.models.prompted.endpoint_config import EndpointConfig
from corpusgen.models.prompted.prompts import Prompt, get_example_count
from corpusgen.models.restorer import BaseRestorer
from corpusgen.models.spec_parser import REFERENCE_MODEL_DIRECTORY, ModelSpec
from corpusgen.system.files import compute_file_sha256

if TYPE_CHECKING:
    from corpusgen.dataset.loading import StoredDataset
    from corpusgen.deduplication.contamination import TrainingRowIndex


@dataclass(frozen=True)
class Backend(ABC):
    """An unloaded model: its name, how to load it and how to schedule it. It can be pickled."""

    target: str = field(repr=False)
    """The text after the spec's colon, or the model directory. A command may contain an API key."""
    options: ModelOptions
    prompt: Prompt | None = None
    """Set by `prepare_prompt`, for a prompted model."""

    form: ClassVar[str]
    """The form of the spec, as `results.json` records it."""
    is_identity: ClassVar[bool] = False
    """Whether the model returns its input unchanged."""
    is_remote: ClassVar[bool] = False
    """Whether the model runs on a server, so that its load time, memory and hardware are unknown."""
    is_external: ClassVar[bool] = False
    """Whether the model is the user's code, whose dependencies cannot all be fingerprinted."""
    is_subprocess: ClassVar[bool] = False
    """Whether the restorer starts a child process for each batch."""
    needs_trial_run: ClassVar[bool] = False
    """Whether validating the spec requires a trial run of the model."""
    has_bundled_data: ClassVar[bool] = False
    """Whether the model can use bundled data if it has no train split."""
    min_batch_size: ClassVar[int] = 16
    max_batch_size: ClassVar[int] = 4096

    @property
    def name(self) -> str:
        """The display name. It never contains a URL or a command's arguments."""
        return self.options.name or self._default_name

    @property
    def is_guarded(self) -> bool:
        """Whether the span guard is enabled by default."""
        return False

    @property
    def is_train_split_used(self) -> bool:
        """Whether the model takes word counts or few-shot examples from a train split."""
        return False

    @property
    def response_timeout(self) -> float | None:
        """The timeout of a batch in seconds, or None if the restorer needs no external timeout."""
        return None

    @property
    def target_batch_seconds(self) -> float:
        """The batch duration below which the batch size should grow."""
        return 10

    @property
    def _default_name(self) -> str:
        return self.form

    def replace_options(self, **changes: object) -> Self:
        """Return a copy of this backend with some option values replaced."""
        return replace(self, options=self.options.model_copy(update=changes))

    def validate_spec(self) -> None:  # noqa: B027
        """Raise `UserError` for an invalid spec, if that can be detected without loading the model."""

    def verify_installation(self) -> None:  # noqa: B027
        """Raise `UserError` if a file or library of a model that needs no trial run is missing or corrupt."""

    def prepare_prompt(self, excluded_rows: TrainingRowIndex | None = None) -> Self:
        """Return this backend with `prompt` set, if it is prompted. No few-shot example is among `excluded_rows`."""
        return self

    def load_training_index(self, dataset: StoredDataset, split: str) -> TrainingRowIndex | None:
        """Return the index of the model's training rows, or None if no overlap with `split` can be known."""
        return None

    @abstractmethod
    def load(self) -> BaseRestorer:
        """Load the restorer, without the span guard or projection."""

    def get_identity(self, restorer: BaseRestorer) -> object:
        """Return the known inputs that determine the predictions of the loaded `restorer`. They may contain a key."""
        return getattr(restorer, "identity", None)

    def _import_class(self, import_path: str, extra: str) -> Any:
        try:
            return resolve_name(import_path)
        except ModuleNotFoundError as error:
            raise UserError(f"{self.name} needs {error.name}; install corpusgen-ro with its `{extra}` extra") from None


class EchoBackend(Backend):
    """`echo`, the identity baseline."""

    form = "echo"
    is_identity = True

    def load(self) -> BaseRestorer:
        from corpusgen.models.baselines.echo import EchoRestorer

        return EchoRestorer()


class LexiconBackend(Backend):
    """`lexicon`, fitted on the train split of the `train` option, or else loaded from the bundled word counts."""

    form = "lexicon"
    has_bundled_data = True

    @property
    def is_train_split_used(self) -> bool:
        return True

    def load_training_index(self, dataset: StoredDataset, split: str) -> TrainingRowIndex | None:
        from corpusgen.dataset.loading import open_dataset
        from corpusgen.deduplication.contamination import TrainingRowIndex

        if not self.options.train:
            # The bundled counts come from the training text of the reference model.
            return TrainingRowIndex.from_directory(REFERENCE_MODEL_DIRECTORY)
        train_dataset = open_dataset(self.options.train)
        # A build has already removed the overlap between its splits.
        if train_dataset.digest == dataset.digest and split != "train":
            return None
        return TrainingRowIndex.from_batches(
            train_dataset.iter_batches(train_dataset.configs[0], "train", ["id", "clean"])
        )

    def load(self) -> BaseRestorer:
        import polars as pl

        from corpusgen.models.baselines.lexicon import LexiconRestorer

        if self.options.train:
            from corpusgen.dataset.loading import open_dataset

            return LexiconRestorer.from_train_split(open_dataset(self.options.train))
        from corpusgen.models.reference.restorer import COUNTS_FILE

        counts = pl.read_parquet(REFERENCE_MODEL_DIRECTORY / COUNTS_FILE)
        return LexiconRestorer.from_counts(counts["word"], (counts["count"] + counts["background"]).to_numpy())

    def get_identity(self, restorer: BaseRestorer) -> object:
        from corpusgen.dataset.loading import open_dataset

        return (
            open_dataset(self.options.train).digest if self.options.train else _hash_metadata(REFERENCE_MODEL_DIRECTORY)
        )


class TrainedBackend(Backend):
    """The backend for a model directory from `corpusgen train`, or `reference`."""

    form = "trained"

    @property
    def is_guarded(self) -> bool:
        return self._read_kind().is_guarded

    @property
    def _default_name(self) -> str:
        return "reference" if Path(self.target) == REFERENCE_MODEL_DIRECTORY else Path(self.target).resolve().name

    def validate_spec(self) -> None:
        self._read_kind()

    def verify_installation(self) -> None:
        ModelMetadata.from_directory(Path(self.target)).verify_files(Path(self.target))
        if not all(map(find_spec, self._read_kind().runtime_modules)):
            self.load()  # Its error message includes the hint.

    def load_training_index(self, dataset: StoredDataset, split: str) -> TrainingRowIndex | None:
        from corpusgen.deduplication.contamination import TRAINING_KEYS_FILE, TrainingRowIndex

        directory = Path(self.target)
        return TrainingRowIndex.from_directory(directory) if (directory / TRAINING_KEYS_FILE).is_file() else None

    def load(self) -> BaseRestorer:
        directory = Path(self.target)
        ModelMetadata.from_directory(directory).verify_files(directory)
        restorer: BaseRestorer = self._import_class(self._read_kind().restorer_path, "train")(directory, self.name)
        return restorer

    def get_identity(self, restorer: BaseRestorer) -> object:
        return _hash_metadata(Path(self.target))

    def _read_kind(self) -> ModelKind:
        kind = ModelMetadata.from_directory(Path(self.target)).plan.kind
        if kind not in KINDS:
            raise UserError(f'{self.target} contains a model of the unknown kind "{kind}"; upgrade corpusgen')
        return KINDS[kind]


class PromptedBackend(Backend):
    """Base class of the backends that send a prompt with each row."""

    needs_trial_run = True
    restorer_path: ClassVar[str]
    extra: ClassVar[str]
    """The package extra that installs the restorer's dependencies."""

    @property
    def is_train_split_used(self) -> bool:
        return bool(get_example_count(self.options.prompt))

    @property
    def _default_name(self) -> str:
        details = filter(None, (Path(self.options.prompt).stem, self.options.reasoning_effort))
        return f"{Path(self.target).name} ({', '.join(details)})"

    def prepare_prompt(self, excluded_rows: TrainingRowIndex | None = None) -> Self:
        if self.prompt:
            return self
        from corpusgen.models.prompted.few_shot import select_examples

        examples = select_examples(self.options, excluded_rows)
        return replace(self, prompt=Prompt.from_style(self.options.prompt, self.options.track, examples))

    def load(self) -> BaseRestorer:
        restorer_class = self._import_class(self.restorer_path, self.extra)
        restorer: BaseRestorer = restorer_class(self.name, self.target, self.options, self.prepare_prompt().prompt)
        return restorer


class TransformersBackend(PromptedBackend):
    """The backend for `hf:MODEL`, a local transformers model."""

    form = "hf"
    restorer_path = "corpusgen.models.prompted.local:LocalRestorer"
    extra = "train"


class EndpointBackend(PromptedBackend):
    """The backend for `openai:MODEL`, a model behind an OpenAI-compatible endpoint."""

    form = "openai"
    restorer_path = "corpusgen.models.prompted.endpoint:EndpointRestorer"
    extra = "llm"
    is_remote = True
    # Responses are cached one at a time, so a small batch would only reduce concurrency.
    min_batch_size = Backend.max_batch_size

    def validate_spec(self) -> None:
        EndpointConfig.from_options(self.options)


class CommandBackend(Backend):
    """The backend for `cmd:COMMAND`, a shell command."""

    form = "cmd"
    is_external = True
    needs_trial_run = True
    is_subprocess = True

    @property
    def target_batch_seconds(self) -> float:
        return self.options.timeout / 4

    @property
    def _default_name(self) -> str:
        from corpusgen.models.external.command import get_program_name

        return get_program_name(self.target)

    def validate_spec(self) -> None:
        if os.name != "posix":
            raise UserError("a cmd: model needs a POSIX system, such as Linux, macOS or WSL; use py:MODULE:NAME")

    def load(self) -> BaseRestorer:
        from corpusgen.models.external.command import CommandRestorer

        return CommandRestorer(self.name, self.target, self.options)


class FunctionBackend(Backend):
    """The backend for `py:MODULE:NAME`, a Python callable or restorer object."""

    form = "py"
    is_external = True
    needs_trial_run = True

    @property
    def response_timeout(self) -> float | None:
        return self.options.timeout

    @property
    def target_batch_seconds(self) -> float:
        return min(super().target_batch_seconds, self.options.timeout / 8)

    @property
    def _default_name(self) -> str:
        return Path(self.target).name

    def load(self) -> BaseRestorer:
        from corpusgen.models.external.function import FunctionRestorer

        return FunctionRestorer(self.name, self.target, self.options)


_BACKEND_CLASSES: dict[str, type[Backend]] = {
    "echo": EchoBackend,
    "lexicon": LexiconBackend,
    "trained": TrainedBackend,
    "hf": TransformersBackend,
    "openai": EndpointBackend,
    "cmd": CommandBackend,
    "py": FunctionBackend,
}


def _hash_metadata(model_directory: Path) -> str:
    """Return the checksum of `model.json`, which contains the checksums of all the model's files."""
    return compute_file_sha256(model_directory / METADATA_FILE)


def create_backend(spec: str | Path, defaults: Mapping[str, object] | None = None) -> Backend:
    """Parse and validate a model spec, without loading the model.

    Args:
        spec: A built-in name, a model directory, or an `hf:`, `openai:`, `cmd:` or `py:` spec.
        defaults: Option values that apply if the form accepts the option and `spec` does not set it.

    Returns:
        The backend for the spec's form.

    Raises:
        UserError: `spec` is invalid.
    """
    parsed = ModelSpec.parse(spec, defaults)
    backend = _BACKEND_CLASSES[parsed.form](parsed.target, parsed.options)
    backend.validate_spec()
    return backend
