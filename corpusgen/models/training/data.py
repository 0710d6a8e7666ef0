"""The training and validation rows, and the order in which they are sampled."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from corpusgen.arrays.kernels import Positions
from corpusgen.dataset.loading import StoredDataset
from corpusgen.errors import UserError, format_unknown_name_error
from corpusgen.models.metadata import TrainingConfig

_FIRST_BACKGROUND_FRACTION, _LAST_BACKGROUND_FRACTION = 0.9, 0.05


@dataclass(frozen=True)
class TrainingData:
    """Two tables with the columns `id`, `doc_id`, `source`, `clean` and `background`."""

    train: pl.DataFrame
    validation: pl.DataFrame

    @classmethod
    def from_dataset(cls, dataset: StoredDataset, config: TrainingConfig) -> Self:
        """Read the clean text, which is the same in every config. The test split is never read.

        Raises:
            UserError: A split is missing, or `config.background` names an unknown source or all of a split's rows.
        """
        for split in ("train", "validation"):
            if split not in dataset.splits:
                raise UserError(
                    f"{dataset.location} has no {split} split; build it from enough text, "
                    "with splits such as {train: 0.9, validation: 0.1}"
                )
        columns = ["id", "doc_id", "source", "clean"]
        train, validation = (
            pl.DataFrame(dataset.read(dataset.configs[0], split, columns)).with_columns(
                background=pl.col("source").is_in(config.background)
            )
            for split in ("train", "validation")
        )
        sources = train["source"].unique(maintain_order=True).to_list()
        for name in config.background:
            if name not in sources:
                raise UserError(f"--background: {format_unknown_name_error('source', name, sources)}")
        validation = validation.filter(~pl.col("background"))
        if train["background"].all() or validation.is_empty():
            raise UserError("--background must leave some rows of both the train and the validation split")
        # Ids are hashes, so the lowest are a uniform sample.
        return cls(train, validation.sort("id").head(config.validation_rows))


def join_passages(rows: pl.DataFrame, join_probability: float, seed: int) -> pl.DataFrame:
    """Join each row to the preceding row of its document with `join_probability`, to train on multi-sentence rows."""
    is_joined = pl.Series(np.random.default_rng(seed).random(len(rows)) < join_probability)
    is_joined &= rows["doc_id"].eq_missing(rows["doc_id"].shift())
    passages = rows.group_by((~is_joined).cum_sum().alias("passage"), maintain_order=True)
    return passages.agg(pl.col("doc_id", "background").first(), pl.col("clean").str.join(" "))


class ChunkSampler:
    """Shuffles each epoch's rows into chunks. It holds no polars object, so a forked process can use it."""

    def __init__(
        self, rows: pl.DataFrame, epoch_count: int, seed: int, chunk_characters: int, rows_per_epoch: int | None = None
    ) -> None:
        self.rows = rows.select("clean", "doc_id").to_arrow(compat_level=pl.CompatLevel.oldest()).combine_chunks()
        self.epoch_count, self.seed = epoch_count, seed
        self._chunk_characters, self._rows_per_epoch = chunk_characters, rows_per_epoch
        self._is_background, self._lengths = rows["background"].to_numpy(), rows["clean"].str.len_bytes().to_numpy()

    def sample_chunks(self, epoch: int) -> list[Positions]:
        """Return each chunk's row indexes: the main rows, and a background fraction that decreases with `epoch`."""
        random = np.random.default_rng([self.seed, epoch])
        fractions = np.linspace(_LAST_BACKGROUND_FRACTION, _FIRST_BACKGROUND_FRACTION, self.epoch_count)[::-1]
        indexes = np.flatnonzero(~self._is_background | (random.random(len(self._lengths)) < fractions[epoch]))
        return self._split_chunks(random.permutation(indexes)[: self._rows_per_epoch])

    def sample_final_pass(self) -> list[Positions]:
        """Return the row indexes of each chunk of one pass over all rows, in which the main rows tend to come last."""
        random = np.random.default_rng([self.seed, self.epoch_count])
        return self._split_chunks(
            np.argsort(random.random(len(self._lengths)) ** np.where(self._is_background, 1, 0.3))
        )

    def _split_chunks(self, indexes: Positions) -> list[Positions]:
        character_count = int(self._lengths[indexes].sum())
        return np.array_split(indexes, min(len(indexes), character_count // self._chunk_characters + 1))
