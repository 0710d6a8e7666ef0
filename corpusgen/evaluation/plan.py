"""Selection of the models, their names and the rows to score."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import count
from pathlib import Path
from typing import Self

from corpusgen.dataset.loading import StoredDataset
from corpusgen.deduplication.contamination import TrainingRowIndex, select_uncontaminated_rows
from corpusgen.errors import UserError
from corpusgen.models.backends import Backend, create_backend
from corpusgen.models.system_label import GUARD_SUFFIX
from corpusgen.scoring.inputs.gold import GoldData


@dataclass(frozen=True)
class EvaluationPlan:
    """The models and rows of an evaluation, with notes on the excluded models and rows."""

    backends: list[Backend]
    gold_by_config: list[GoldData]
    """The rows of each config, all with the same ids."""
    notes: list[str]

    @classmethod
    def from_specs(
        cls,
        dataset: StoredDataset,
        specs: Sequence[str | Path],
        defaults: Mapping[str, object],
        configs: Sequence[str],
        split: str,
        limit: int | None,
        keep_seen: bool,
    ) -> Self:
        """Plan an evaluation. The arguments are those of `evaluate`, with its `settings` as `defaults`.

        Raises:
            UserError: A spec, config or split is invalid, or no model or no row remains.
        """
        gold_by_config = [
            GoldData.from_split(dataset, config, split) for config in dict.fromkeys(configs or dataset.configs)
        ]
        notes: list[str] = []
        backends = _assign_unique_names([create_backend(spec, defaults) for spec in specs])
        backends = [*filter(None, (_assign_train_split(backend, dataset, split, notes) for backend in backends))]
        indexes = {
            backend.name: index for backend in backends if (index := backend.load_training_index(dataset, split))
        }
        read_batches = partial(gold_by_config[0].read_batches, ["id", "clean"])
        selection = select_uncontaminated_rows(read_batches(), indexes, limit, keep_seen)
        total_count = selection.total_count
        for name, row_count in selection.contaminated_counts.items():
            if keep_seen and row_count:
                notes.append(
                    f"{name} was trained on {row_count:,} of the {total_count:,} {split} rows, "
                    "which inflates its scores."
                )
            elif row_count == total_count:
                notes.append(f"{name} was skipped, because it was trained on every {split} row.")
                backends = [backend for backend in backends if backend.name != name]
                del indexes[name]
            elif row_count:
                notes.append(
                    f"{name} was trained on {row_count:,} of the {split} rows, so no model was scored on them."
                )
        if not backends:
            raise UserError(f"no model remains to evaluate. {' '.join(notes)}")
        if len(indexes) < len(selection.contaminated_counts):
            selection = select_uncontaminated_rows(read_batches(), indexes, limit)
        if not (selected_count := len(selection.ids)):
            raise UserError(f"no row remains to score. {' '.join(notes)} Use another dataset, or --keep-seen")
        if selected_count < selection.eligible_count:
            notes.append(
                f"Every model got the {selected_count:,} rows with the lowest ids among {selection.eligible_count:,}."
            )
        scored_rows = None
        if any(backend.options.train for backend in backends):
            scored_rows = TrainingRowIndex.from_batches(read_batches())
        backends = [backend.prepare_prompt(scored_rows) for backend in backends]
        return cls(backends, [gold.select_ids(selection.ids) for gold in gold_by_config], notes)


def format_directory_name(name: str) -> str:
    """Convert a model or dataset name to a safe, lowercase directory name."""
    return re.sub(r"[^\w.+]+", "-", name.lower()).strip("-.")[:60] or "model"


def _list_prediction_directories(name: str) -> set[str]:
    return {format_directory_name(name) + suffix for suffix in ("", "-projected")}


def _assign_unique_names(backends: Sequence[Backend]) -> list[Backend]:
    """Append a number to any name whose prediction directory would collide with that of an earlier model."""
    renamed: list[Backend] = []
    for backend in backends:
        reserved = {directory for other in renamed for directory in _list_prediction_directories(other.name)}
        reserved |= {directory + GUARD_SUFFIX for directory in reserved}
        reserved |= set() if backend.is_identity else {"echo"}
        names = (f"{backend.name[:50]} #{number}" if number > 1 else backend.name for number in count(1))
        name = next(name for name in names if reserved.isdisjoint(_list_prediction_directories(name)))
        renamed.append(backend.replace_options(name=name))
    return renamed


def _assign_train_split(backend: Backend, dataset: StoredDataset, split: str, notes: list[str]) -> Backend | None:
    """Default the `train` option to `dataset`. Return None and append a note if it has no usable train split."""
    if backend.options.train or not backend.is_train_split_used:
        return backend
    if "train" in dataset.splits and split != "train":
        location = f"hf://datasets/{dataset.location}@{dataset.commit}" if dataset.commit else str(dataset.directory)
        return backend.replace_options(train=location)
    if backend.has_bundled_data:
        reason = "the train split is being scored" if split == "train" else "there is no train split"
        notes.append(f"{backend.name} uses its bundled word counts, because {reason}.")
        return backend
    cause = "it needs the train split, which is being scored" if split == "train" else "there is no train split"
    notes.append(f"{backend.name} was skipped, because {cause}; --train DATASET gives it that of another dataset.")
    return None
