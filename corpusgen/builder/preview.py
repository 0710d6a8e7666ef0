"""Applying a recipe's configs to a few rows, without a build."""

from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, Self

import pyarrow as pa

from corpusgen.arrays.texts import Texts
from corpusgen.builder.recipe import Recipe
from corpusgen.corpus.chunk_store import read_table
from corpusgen.corpus.preparation import prepare_corpus
from corpusgen.errors import UserError
from corpusgen.executors.local import SerialExecutor
from corpusgen.text.batch import Batch
from corpusgen.text.serialization import build_table
from corpusgen.transforms.ocr import Ocr
from corpusgen.transforms.pipeline import Pipeline, format_step_scope

if TYPE_CHECKING:
    from PIL.Image import Image


@dataclass(frozen=True)
class Preview:
    """A batch of clean rows, and the pipelines to apply to it."""

    batch: Batch
    pipelines: dict[str, Pipeline]

    @classmethod
    def from_recipe(cls, recipe: Recipe, texts: list[str] | None, configs: list[str] | None) -> Self:
        """Create a preview of `recipe`.

        Args:
            recipe: The recipe. Without `texts`, all its rows are read, so it should have a `limit`.
            texts: Rows to use instead of the recipe's sources.
            configs: The configs to apply. None selects all of them.

        Raises:
            UserError: A config does not exist, a source is unreadable, or a step lacks a dependency.
        """
        pipelines = recipe.select_configs(configs or ()).create_pipelines()
        for pipeline in pipelines.values():
            pipeline.prepare()
        if texts:
            return cls(Pipeline(protect=recipe.protect).create_batch(Texts.from_strings(texts)), pipelines)
        with TemporaryDirectory() as directory:
            single_split_recipe = recipe.model_copy(update={"splits": {"test": 1.0}})
            corpus = prepare_corpus(single_split_recipe, Path(directory), SerialExecutor())
            rows = pa.concat_tables((read_table(file.path) for file in corpus.split_files), promote_options="default")
        return cls(Batch.from_table(rows), pipelines)

    def compute_rows(self) -> list[dict[str, dict[str, Any]]]:
        """Return each row's versions by config name. The first version is the clean row, under the name ""."""
        prefix_cache: dict[str, Any] = {}
        batches = {"": self.batch} | {
            name: pipeline.apply_steps(self.batch, None, prefix_cache) for name, pipeline in self.pipelines.items()
        }
        versions = zip(*(build_table(batch).to_pylist() for batch in batches.values()), strict=True)
        return [dict(zip(batches, row, strict=True)) for row in versions]

    def render_contact_sheet(self) -> Image:
        """Draw the images and the output of the first `ocr` step. Raise `UserError` if there is none."""
        for pipeline in self.pipelines.values():
            for index, step in enumerate(pipeline.steps):
                if isinstance(step, Ocr):
                    batch = Pipeline(pipeline.steps[:index], pipeline.seed).apply_steps(self.batch)
                    random = batch.create_random(pipeline.seed).enter_scope(format_step_scope(step, index + 1))
                    return step.draw_contact_sheet(batch, random)
        raise UserError('a contact sheet needs a config with an "ocr" step outside "one_of"')
