"""`train`: from a dataset to a model directory."""

import hashlib
import shutil
from collections.abc import Callable, Sequence
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from corpusgen import __version__
from corpusgen.dataset.loading import DatasetLocation, open_dataset
from corpusgen.deduplication.contamination import TRAINING_KEYS_FILE, TrainingRowIndex, write_training_keys
from corpusgen.errors import UserError, format_unknown_name_error
from corpusgen.models.kinds import KINDS
from corpusgen.models.metadata import CHECKPOINT_FILE, METADATA_FILE, EpochResult, ModelMetadata, TrainingConfig
from corpusgen.models.reference.restorer import BUNDLED_MODEL_DIRECTORY
from corpusgen.models.restorer import Track
from corpusgen.models.training.augmentation import create_training_noise
from corpusgen.models.training.data import ChunkSampler, TrainingData, join_passages
from corpusgen.system.files import compute_file_sha256, lock_directory

_LOCK_FILE = ".training"
# Above this many rows, only the text of each row is hashed, which halves the size of the training keys.
_MAX_ROWS_WITH_ID_KEYS = 1_000_000
_CHARACTERS_PER_BATCH_TOKEN = 25


def train(
    kind: str,
    dataset: DatasetLocation,
    output_directory: str | Path,
    *,
    epochs: int = 10,
    seed: int = 0,
    background: Sequence[str] = (),
    track: Track = "restore",
    rows_per_epoch: int | None = None,
    validation_rows: int | None = None,
    base: str | None = None,
    learning_rate: float | None = None,
    batch_tokens: int | None = None,
    init: str | Path | None = None,
    workers: int | None = None,
    on_epoch_end: Callable[[EpochResult], object] | None = None,
) -> ModelMetadata:
    """Train a restorer on a dataset's clean text. The same call resumes an unfinished run and skips a finished one.

    Args:
        kind: `reference`, `bilstm`, `encoder` or `generative`.
        dataset: The directory or Hub id of a dataset that has a train and a validation split.
        output_directory: A new or empty directory for the model.
        epochs: The number of passes over the train split, each with new noise.
        seed: The seed of the initial weights, the row order and the noise.
        background: Sources whose sampled fraction decreases from 90% in the first epoch to 5% in the last.
        track: `restore`, or `normalize` for a generative model that also repairs typos.
        rows_per_epoch: The maximum number of rows sampled for each epoch.
        validation_rows: The maximum number of validation rows.
        base: The Hub id or directory of the pretrained model that `encoder` or `generative` starts from.
        learning_rate: The peak learning rate. `bilstm` does not accept it.
        batch_tokens: The tokens in a batch, or the words for `reference`. `bilstm` does not accept it.
        init: A trained model of the same kind to continue from: its directory, or `reference` for the bundled one.
        workers: The number of processes that prepare batches. It does not change the result.
        on_epoch_end: A function called with the result of each epoch.

    Returns:
        The model's metadata, as stored in `model.json`.

    Raises:
        UserError: A parameter or the dataset is invalid, `output_directory` holds other files, or the `train` extra is
            not installed.
    """
    if kind not in KINDS:
        raise UserError(format_unknown_name_error("kind of model", kind, KINDS))
    if track not in (model_kind := KINDS[kind]).tracks:
        raise UserError(f'--track: the kind {kind} has no track "{track}"; expected {" or ".join(model_kind.tracks)}')
    if isinstance(background, str):
        raise UserError(f"background must be a list of source names, got the string {background!r}")
    _validate_minimum(1, epochs=epochs, rows_per_epoch=rows_per_epoch)
    _validate_minimum(1, validation_rows=validation_rows, batch_tokens=batch_tokens)
    _validate_minimum(0, seed=seed, workers=workers)
    output_directory = Path(output_directory).expanduser()
    init_directory = None if init is None else _resolve_initial_model(init, kind, base)
    if init_directory and model_kind.fine_tuning:
        base = str(init_directory)
    options = _resolve_options(kind, base=base, learning_rate=learning_rate, batch_tokens=batch_tokens)
    stored_dataset, noise = open_dataset(dataset), create_training_noise()
    config = TrainingConfig(
        kind=kind,
        dataset=stored_dataset.manifest.name,
        dataset_digest=stored_dataset.digest,
        background=sorted(set(background)),
        epochs=epochs,
        seed=seed,
        noise=noise.serialize_steps(),
        track=track,
        rows_per_epoch=rows_per_epoch,
        validation_rows=validation_rows or model_kind.validation_rows,
        init_digest=compute_file_sha256(init_directory / METADATA_FILE) if init_directory else None,
        **options | _describe_base_directory(options.get("base")),
    )
    if (metadata := _load_or_create_metadata(config, output_directory)).files:
        metadata.verify_files(output_directory)
        return metadata
    data = TrainingData.from_dataset(stored_dataset, config)
    try:
        import torch

        from corpusgen.models.training.loop import Trainer

        model_class = resolve_name(model_kind.trainable_path)
    except ModuleNotFoundError as error:
        raise UserError(f"training needs {error.name}: install corpusgen-ro with its `train` extra") from None
    torch.manual_seed(seed)
    # The base directory's path is passed to the model, but is not stored.
    model = model_class(data, config.model_copy(update=options))
    if init_directory:
        model.load_weights(init_directory)
    rows = join_passages(data.train, model_kind.passage_fraction, seed) if model_kind.passage_fraction else data.train
    chunk_characters = max(model_kind.chunk_characters, _CHARACTERS_PER_BATCH_TOKEN * (batch_tokens or 0))
    sampler = ChunkSampler(rows, epochs, seed, chunk_characters, rows_per_epoch)
    busy_message = f"another `corpusgen train` is writing to {output_directory}"
    with lock_directory(output_directory, busy_message, lock_name=_LOCK_FILE):
        metadata.write(output_directory)
        trainer = Trainer(model, sampler, data.validation, noise, track, workers)
        metadata.history, metadata.spent = trainer.run(output_directory, on_epoch_end)
        file_names = [*model.export(output_directory), TRAINING_KEYS_FILE]
        _write_row_keys(output_directory, data, init_directory)
        for name in file_names:
            # safetensors writes files that only their owner can read.
            shutil.copymode(output_directory / METADATA_FILE, output_directory / name)
        metadata.files = {name: compute_file_sha256(output_directory / name) for name in file_names}
        metadata.write(output_directory)
        (output_directory / CHECKPOINT_FILE).unlink()
    return metadata


def _validate_minimum(minimum: int, **parameters: int | None) -> None:
    for name, value in parameters.items():
        if value is not None and value < minimum:
            raise UserError(f"{name} must be at least {minimum}, got {value}")


def _resolve_initial_model(init: str | Path, kind: str, base: str | None) -> Path:
    """Return the directory of the model that `init` names, after verifying its kind and its files."""
    if base is not None:
        raise UserError("--init and --base both name the initial weights; pass only one of them")
    directory = BUNDLED_MODEL_DIRECTORY if init == "reference" else Path(init).expanduser()
    metadata = ModelMetadata.from_directory(directory)
    if metadata.plan.kind != kind:
        raise UserError(f"--init: {init} is a model of the kind {metadata.plan.kind}, expected {kind}")
    metadata.verify_files(directory)
    return directory


def _resolve_options(kind: str, **options: Any) -> dict[str, Any]:
    """Return `base`, `learning_rate` and `batch_tokens`, validated and with the kind's defaults."""
    options = {name: value for name, value in options.items() if value is not None}
    for name in options:
        if name not in KINDS[kind].option_names:
            kinds = ", ".join(other for other in KINDS if name in KINDS[other].option_names)
            raise UserError(f"--{name.replace('_', '-')} is only for the kinds {kinds}, got the kind {kind}")
    if "learning_rate" in options and not 0 < options["learning_rate"] < 1:
        raise UserError(f"--learning-rate must be between 0 and 1, got {options['learning_rate']}")
    if (defaults := KINDS[kind].fine_tuning) is None:
        return options
    options = defaults._asdict() | options
    directory = Path(options["base"]).expanduser()
    if directory.is_dir():
        return options | {"base": str(directory)}
    if directory.exists() or directory.is_absolute() or options["base"].startswith("."):
        raise UserError(f"--base: {options['base']} is not a directory; expected a transformers model or its Hub id")
    return options


def _describe_base_directory(base: str | None) -> dict[str, Any]:
    """Return the name and digest of a local base model. Its path is not stored, since models are shared."""
    if base is None or not (directory := Path(base)).is_dir():
        return {}
    digests = "".join(compute_file_sha256(path) for path in sorted(directory.iterdir()) if path.is_file())
    return {"base": directory.resolve().name, "base_digest": hashlib.sha256(digests.encode()).hexdigest()}


def _load_or_create_metadata(config: TrainingConfig, directory: Path) -> ModelMetadata:
    """Load the metadata in `directory`, or create it. Raises `UserError` if it does not belong to `config`."""
    if not (directory / METADATA_FILE).exists():
        if directory.exists() and (
            not directory.is_dir() or any(path.name != _LOCK_FILE for path in directory.iterdir())
        ):
            raise UserError(f"{directory} already holds other files; set --out to a new or empty directory")
        return ModelMetadata(corpusgen=__version__, plan=config)
    metadata = ModelMetadata.from_directory(directory)
    if differences := [name for name, value in config if getattr(metadata.plan, name) != value]:
        raise UserError(
            f"{directory} holds a run with another {differences[0].replace('_', ' ')}; "
            f"repeat the options in its {METADATA_FILE} to resume it, or choose another --out"
        )
    return metadata


def _write_row_keys(directory: Path, data: TrainingData, init_directory: Path | None) -> None:
    """Write the hashes of the rows that this run, and the model that it continued from, trained or validated on."""
    columns = ["id", "clean"] if len(data.train) <= _MAX_ROWS_WITH_ID_KEYS else ["clean"]
    batches = [rows.select(columns) for rows in (*data.train.iter_slices(), data.validation)]
    extra_keys = TrainingRowIndex.from_directory(init_directory).keys if init_directory else None
    write_training_keys(directory, batches, extra_keys=extra_keys)
