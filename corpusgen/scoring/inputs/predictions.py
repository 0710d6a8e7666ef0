"""Prediction files and their provenance metadata."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import pyarrow as pa
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from corpusgen.arrays.arrow_input import Strings, coerce_string_column
from corpusgen.errors import UserError
from corpusgen.readers.files import STANDARD_INPUT, split_extensions
from corpusgen.scoring.inputs.row_matching import TextFile, read_text_file
from corpusgen.scoring.metrics.chunks import PredictedStrings, validate_string_column
from corpusgen.system.files import replace_atomically

FORMAT_VERSION = 1
_METADATA_KEY = b"corpusgen.predictions"
_COLUMNS = "prediction", "predictions", "predicted", "pred", "preds", "output", "hypothesis", "restored", "text"

_Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]


class Latency(BaseModel):
    """The measured latency, throughput and memory of a system."""

    model_config = ConfigDict(frozen=True, extra="forbid", use_attribute_docstrings=True)

    p50_ms: _Positive
    """The median latency of a single row."""
    p95_ms: _Positive | None = None
    timed_rows: Annotated[int, Field(gt=0)] | None = None
    """The number of rows from which the percentiles were computed."""
    rows_per_second: _Positive | None = None
    """The throughput in batches."""
    batch_rows: Annotated[int, Field(gt=0)] | None = None
    """The size of the largest timed batch."""
    load_seconds: Annotated[float, Field(ge=0, allow_inf_nan=False)] | None = None
    peak_memory_mb: _Positive | None = None
    setting: str = ""
    """The hardware, runtime, precision and threads."""


class Provenance(BaseModel):
    """The model that produced a prediction file, and the rows that it covers."""

    model_config = ConfigDict(frozen=True, extra="forbid", use_attribute_docstrings=True)

    model: Annotated[str, Field(min_length=1)]
    digest: str
    """The content digest of the config and split, or the digest of the dataset's files."""
    config: str
    split: str
    selection: str | None = None
    """The digest of the row ids, if the predictions cover only a subset of the split."""
    latency: Latency | None = None


@dataclass(frozen=True, eq=False)
class Predictions:
    """The content of a prediction file."""

    file: TextFile
    provenance: Provenance | None

    @property
    def name(self) -> str:
        """The model name in the provenance, or else the file name without extensions."""
        if self.provenance:
            return self.provenance.model
        return "system" if self.file.path == STANDARD_INPUT else split_extensions(self.file.path.name)[0]


def write_predictions(path: str | Path, ids: Strings, predictions: PredictedStrings, provenance: Provenance) -> None:
    """Write predictions atomically to a Parquet file that `corpusgen score` checks against the dataset.

    Args:
        path: The output path, which must end in `.parquet`. Its directory is created.
        ids: The id of each row.
        predictions: The prediction for each row, or None where it is missing.
        provenance: The model, dataset, config and split.

    Raises:
        UserError: `path` has another extension, or `ids` and `predictions` differ in length.
    """
    import pyarrow.parquet as pq

    path = Path(path)
    if path.suffix != ".parquet":
        raise UserError(f"{path}: predictions are saved as Parquet, so the name must end in .parquet")
    columns = {
        "id": coerce_string_column(ids),
        "prediction": coerce_string_column(validate_string_column("predictions", predictions)),
    }
    if len(columns["id"]) != len(columns["prediction"]):
        raise UserError(f"{path}: {len(columns['id']):,} ids for {len(columns['prediction']):,} predictions")
    metadata = json.dumps({"format": FORMAT_VERSION, **provenance.model_dump(exclude_none=True)})
    path.parent.mkdir(parents=True, exist_ok=True)
    with replace_atomically(path) as temporary_path:
        table = pa.table(columns, metadata={_METADATA_KEY: metadata})
        pq.write_table(table, temporary_path, compression="zstd", row_group_size=1 << 16)


def read_predictions(path: str | Path, column: str | None = None) -> Predictions:
    """Read a prediction file in any supported format.

    Args:
        path: The file, or `-` for standard input.
        column: The name of the prediction column. None accepts the default names.

    Returns:
        The predictions, with their provenance if `write_predictions` wrote the file.

    Raises:
        UserError: The file is malformed, or has a newer format version.
    """
    file = read_text_file(Path(path), [column] if column else _COLUMNS)
    if not file.metadata or _METADATA_KEY not in file.metadata:
        return Predictions(file, None)
    try:
        metadata = dict(json.loads(file.metadata[_METADATA_KEY]))
        if (version := metadata.pop("format")) <= FORMAT_VERSION:
            return Predictions(file, Provenance(**metadata))
    except (ValidationError, ValueError, KeyError, TypeError) as error:
        raise UserError(f"{path}: its provenance metadata is corrupt: {error}") from None
    raise UserError(f"{path} is in version {version} of the predictions format, from a newer corpusgen; upgrade")
