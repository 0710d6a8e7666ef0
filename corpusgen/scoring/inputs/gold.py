"""The gold data that predictions are scored against: a split of a dataset, or a user's files."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pyarrow as pa

from corpusgen.arrays.arrow_input import extract_utf8, split_into_chunks
from corpusgen.arrays.kernels import Codes
from corpusgen.arrays.offsets import find_positions
from corpusgen.arrays.texts import Texts
from corpusgen.errors import UserError
from corpusgen.romanian.letters import CEDILLAS, COMMA_BELOW, UNMARKED
from corpusgen.scoring.inputs.predictions import Predictions
from corpusgen.scoring.inputs.row_matching import TextFile, read_text_file
from corpusgen.scoring.metrics.arrow_buffers import wrap_utf8
from corpusgen.scoring.metrics.chunks import Column, slice_block
from corpusgen.text.schema import ROW_SCHEMA

if TYPE_CHECKING:
    from corpusgen.dataset.loading import StoredDataset
    from corpusgen.dataset.manifest import Sweep

type BatchReader = Callable[[Sequence[str]], Iterator[pa.Table]]
"""Takes column names and yields the rows in order."""

_BATCH_ROWS = 1 << 13


@dataclass(frozen=True, eq=False)
class GoldData:
    """Rows in `ROW_SCHEMA`. Rows from files have only some of its columns, and no config or split."""

    name: str
    digest: str
    """The content digest of the rows of this config and split, or of the files."""
    row_count: int
    columns: Sequence[str]
    read_batches: BatchReader
    config: str | None = None
    split: str | None = None
    read_train_batches: BatchReader | None = None
    noise: Sequence[dict[str, Any]] = ()
    """The realized rate of each step, from the manifest."""
    file: TextFile | None = None
    selection: str | None = None
    """The digest of the ids, if the rows are a subset of the split."""
    dataset_digest: str | None = None
    """The digest of all the dataset's files."""
    benchmark: str | None = None
    """The benchmark's name and version, if `digest` equals the one that its bundled recipe expects."""
    engine: str | None = None
    """The OCR engine and its version, if the config's rows depend on one."""
    sweep: Sweep | None = None

    @classmethod
    def from_split(cls, dataset: StoredDataset, config: str, split: str) -> Self:
        """Use a split of a stored dataset.

        Args:
            dataset: The dataset.
            config: The config name.
            split: The split name.

        Raises:
            UserError: The dataset has no such config or split.
        """
        dataset.get_shards(config, split)
        entry = dataset.manifest.configs[config]
        has_train = "train" in dataset.splits and split != "train"
        return cls(
            dataset.manifest.name,
            dataset.get_content_digest(config, split),
            entry.row_counts[split],
            ROW_SCHEMA.names,
            partial(dataset.iter_batches, config, split),
            config,
            split,
            partial(dataset.iter_batches, config, "train") if has_train else None,
            entry.noise,
            dataset_digest=dataset.digest,
            benchmark=dataset.get_benchmark_label(config, split),
            engine=dataset.get_engine_label(config),
            sweep=entry.sweep,
        )

    @classmethod
    def from_files(
        cls,
        target_path: Path,
        input_path: Path | None = None,
        *,
        fold_cedillas: bool = False,
        prefer_clean: bool = False,
    ) -> Self:
        """Read targets and inputs from files.

        Args:
            target_path: The file of targets.
            input_path: The file of inputs. None uses the target file's `input` column, or else the stripped targets.
            fold_cedillas: Whether to convert cedillas in the targets to commas instead of rejecting them.
            prefer_clean: Whether a `clean` column takes precedence over `target`, which retains typos.

        Raises:
            UserError: A file is malformed, the rows do not match, or a target contains a cedilla.
        """
        file = read_text_file(target_path, ("clean", "target", "text") if prefer_clean else ("target", "text"))
        input_path = input_path or (target_path if "input" in file.columns else None)
        file.check_unique_ids()
        targets = _normalize_column(_check_no_nulls(file.texts, file, "target"), COMMA_BELOW if fold_cedillas else None)
        if (row_index := _find_cedilla_row(targets)) is not None:
            raise UserError(
                f"{file.format_location(row_index)}: the target has a cedilla (ş or ţ), against which the correct ș or "
                "ț would count as wrong; correct the file, or pass --fold-cedillas to accept both"
            )
        if input_path is None:
            inputs = _normalize_column(targets, UNMARKED)
        else:
            inputs = read_text_file(input_path, ("input", "text")).match_rows(file.ids, len(targets), str(target_path))
            inputs = _normalize_column(_check_no_nulls(inputs, file, f"input in {input_path}"), None)
        columns = {"input": inputs, "target": targets, "clean": targets, "id": file.ids, "doc_id": file.doc_ids}
        table = pa.table({name: column for name, column in columns.items() if column is not None})

        def read_batches(names: Sequence[str]) -> Iterator[pa.Table]:
            return (table.select(names).slice(start, _BATCH_ROWS) for start in range(0, len(table), _BATCH_ROWS))

        digest = _compute_digest(inputs, targets)
        return cls(target_path.name, digest, len(table), table.column_names, read_batches, file=file)

    def select_ids(self, ids: Column) -> Self:
        """Return the subset of the rows whose id is in `ids`."""
        import pyarrow.compute as pc

        all_ids = self.read_column("id")
        mask = pc.is_in(all_ids, value_set=ids).combine_chunks()
        if mask.true_count == self.row_count:
            return self

        def read_batches(names: Sequence[str]) -> Iterator[pa.Table]:
            start = 0
            for batch in self.read_batches(names):
                if len(selected := batch.filter(mask.slice(start, len(batch)))):
                    yield selected
                start += len(batch)

        selection = _compute_digest(all_ids.filter(mask))
        return replace(self, row_count=mask.true_count, read_batches=read_batches, selection=selection)

    def read_column(self, name: str) -> pa.ChunkedArray:
        """Return the string column `name` of all rows."""
        chunks = [chunk for batch in self.read_batches([name]) for chunk in batch[name].chunks]
        return pa.chunked_array(chunks, pa.string())

    def match_predictions(self, predictions: Predictions) -> Column:
        """Return the prediction for each row.

        Args:
            predictions: The content of a prediction file.

        Returns:
            One prediction per row, null where it is missing.

        Raises:
            UserError: The provenance names another dataset, config, split or selection, or the rows do not match.
        """
        if predictions.provenance and self.file is None:
            provenance = predictions.provenance
            for name, recorded, accepted in (
                ("config", provenance.config, [self.config]),
                ("split", provenance.split, [self.split]),
                ("dataset", provenance.digest, [self.digest, self.dataset_digest]),
            ):
                if recorded not in accepted:
                    raise UserError(
                        f"{predictions.file.path} was made for the {name} {recorded[:40]}, not {accepted[0]:.40}; "
                        f"score it on that {name}, or predict again"
                    )
            if predictions.provenance.selection != self.selection:
                raise UserError(
                    f"{predictions.file.path} was made for other rows of the {self.split} split than these "
                    f"{self.row_count:,}; evaluate the systems together, so that they get the same rows"
                )
        ids = None
        if predictions.file.ids is not None and "id" in self.columns:
            ids = pa.concat_tables(self.read_batches(["id"]))["id"].cast(pa.large_string())
        gold_name = str(self.file.path) if self.file else f"the {self.split} split of {self.name}"
        return predictions.file.match_rows(ids, self.row_count, gold_name)


def select_gold_data(
    dataset: StoredDataset, predictions: Predictions, config: str | None = None, split: str | None = None
) -> GoldData:
    """Select the rows of `dataset` that `predictions` are scored against.

    Args:
        dataset: The dataset.
        predictions: The predictions. If their provenance records a selection, only those rows are selected.
        config: The config. None uses the one in the provenance, or else the dataset's only config.
        split: The split. None uses the one in the provenance, or else `test`.

    Returns:
        The gold data.

    Raises:
        UserError: The config is ambiguous, or the config or split does not exist.
    """
    if provenance := predictions.provenance:
        if provenance.config not in dataset.configs or provenance.split not in dataset.splits:
            raise UserError(
                f"{predictions.file.path} was made for the dataset {provenance.digest[:40]}, with the config "
                f"{provenance.config[:40]} and the split {provenance.split[:40]}, which {dataset.manifest.name} lacks; "
                "score it on that dataset, or predict again"
            )
        config, split = config or provenance.config, split or provenance.split
    if config is None and len(dataset.configs) > 1:
        raise UserError(
            f"{predictions.file.path} does not say which config it is for, and ids are the same in all; "
            f"pass --config with one of {', '.join(dataset.configs)}"
        )
    gold = GoldData.from_split(dataset, config or dataset.configs[0], split or "test")
    is_subset = provenance and provenance.selection and predictions.file.ids is not None
    return gold.select_ids(predictions.file.ids) if is_subset else gold


def _check_no_nulls(texts: Column, file: TextFile, description: str) -> Column:
    if texts.null_count:
        raise UserError(f"{file.format_location(texts.is_null().index(True).as_py())}: this row has no {description}")
    return texts


def _normalize_column(column: Column, translation_table: Codes | None) -> pa.ChunkedArray:
    """Return `column` in NFC, with its code points then mapped through `translation_table`."""
    chunks = []
    for start in range(0, len(column), _BATCH_ROWS):
        block = slice_block(column, start, _BATCH_ROWS)
        for rows in split_into_chunks(block):
            texts = Texts.from_arrow(block[rows]).normalize_nfc()
            if translation_table is not None:
                texts = Texts(translation_table.take(texts.codes), texts.offsets)
            chunks.append(wrap_utf8(*texts.utf8))
    return pa.chunked_array(chunks, pa.large_string())


def _find_cedilla_row(column: pa.ChunkedArray) -> int | None:
    first_row = 0
    for texts in map(Texts.from_arrow, column.chunks):
        if len(positions := find_positions(texts.codes, CEDILLAS)):
            return first_row + int(texts.find_rows(positions[:1])[0])
        first_row += len(texts)
    return None


def _compute_digest(*columns: pa.ChunkedArray) -> str:
    """Return the SHA-256 of the rows' content, which does not depend on line endings or the file format."""
    digest = hashlib.sha256()
    for column in columns:
        text_digest, length_digest = hashlib.sha256(), hashlib.sha256()
        for chunk in column.chunks:
            data, byte_offsets = extract_utf8(chunk)
            text_digest.update(data.data)
            length_digest.update(np.diff(byte_offsets).astype("<i8").data)
        digest.update(text_digest.digest() + length_digest.digest())
    return digest.hexdigest()
