"""Selection of few-shot examples from a train split."""

import polars as pl

from corpusgen.dataset.loading import open_dataset
from corpusgen.deduplication.contamination import TrainingRowIndex
from corpusgen.errors import UserError
from corpusgen.models.options import ModelOptions
from corpusgen.models.prompted.prompts import FewShotExample, get_example_count
from corpusgen.transforms import Pipeline, Strip, Typos


def select_examples(options: ModelOptions, excluded_rows: TrainingRowIndex | None = None) -> list[FewShotExample]:
    """Select short rows with many distinct marked letters, breaking ties by id. A longer list extends a shorter one.

    Raises:
        UserError: `options.train` is not set, or has too few rows outside `excluded_rows`.
    """
    if not (count := get_example_count(options.prompt)):
        return []
    if not options.train:
        raise UserError(f"a {options.prompt} prompt takes examples from a train split; add train=DATASET to the SPEC")
    dataset, selected = open_dataset(options.train), pl.DataFrame()
    letter_count = pl.col("clean").str.to_lowercase().str.extract_all("[ăâîșț]").list.n_unique().clip(upper_bound=4)
    sort_keys = [~pl.col("clean").str.len_chars().is_between(40, 100), -letter_count.cast(pl.Int8), "id"]
    for table in dataset.iter_batches(dataset.configs[0], "train", ["id", "clean"]):
        rows = pl.DataFrame(table.filter(~excluded_rows.contains_rows(table)) if excluded_rows else table)
        selected = pl.concat([selected, rows], how="diagonal").bottom_k(count, by=sort_keys)
    if len(selected) < count:
        raise UserError(
            f"the train split of {options.train} has {len(selected)} row(s) that are not being scored, "
            f"too few for a {options.prompt} prompt"
        )
    steps = [Strip()] if options.track == "restore" else [Typos(cer=0.04), Strip()]
    noisy = Pipeline(steps, seed=0).batch(selected.sort(sort_keys)["clean"])
    return list(zip(noisy["input"].to_pylist(), noisy["clean"].to_pylist(), strict=True))
