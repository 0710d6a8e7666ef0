"""The training loop of every kind of model: new noise each epoch, checkpoints, and selection of the best epoch."""

import copy
import os
import pickle
import time
import warnings
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl
import pyarrow as pa
import torch
from torch.utils.data import DataLoader, Dataset

from corpusgen.arrays.texts import Texts
from corpusgen.errors import UserError
from corpusgen.executors.local import SerialExecutor
from corpusgen.models.metadata import CHECKPOINT_FILE, EpochResult, ResourceUsage, select_best_epoch
from corpusgen.models.restorer import BaseRestorer, predict_rows
from corpusgen.models.training.data import ChunkSampler
from corpusgen.models.training.precision import Float32Mode, has_bfloat16
from corpusgen.scoring import score, score_normalized
from corpusgen.system.files import replace_atomically
from corpusgen.system.limits import count_usable_cpus
from corpusgen.text.batch import Batch
from corpusgen.transforms.pipeline import Pipeline

type TensorBatch = dict[str, torch.Tensor]

_CHECKPOINT_INTERVAL_SECONDS = 60
# A large model is saved less often, so that saving takes at most this fraction of the time.
_MAX_CHECKPOINT_TIME_FRACTION = 0.02
_WARMUP_STEPS, _WARMUP_FRACTION = 20, 0.01
_DECAY_FRACTION = 0.7


class TrainableModel(BaseRestorer):
    """A kind of model during training. It is constructed from the `TrainingData` and the `TrainingConfig`."""

    name = "the model in training"
    network: torch.nn.Module

    @abstractmethod
    def load_weights(self, directory: Path) -> None:
        """Load the weights of the finished model of the same kind in `directory`."""

    @abstractmethod
    def create_optimizers(self) -> Sequence[torch.optim.Optimizer]:
        """Return the optimizers at their peak learning rates, which the trainer scales."""

    @abstractmethod
    def create_batches(self, rows: Batch, random: np.random.Generator) -> Sequence[TensorBatch]:
        """Return the CPU tensors of each optimizer step over the noisy `rows`. It may run in a forked process."""

    def count_skipped_rows(self, rows: Batch) -> int:
        """Return the number of `rows` that `create_batches` cannot use."""
        return 0

    @abstractmethod
    def compute_loss(self, batch: TensorBatch) -> torch.Tensor:
        """Return the scalar loss of one batch, whose tensors are on the network's device."""

    def fit_auxiliary_models(self, training_chunks: Iterable[Batch], validation_rows: Batch) -> None:
        """Fit the parts outside the network after the last epoch. `training_chunks` is a lazy pass over all rows."""

    @abstractmethod
    def export(self, directory: Path) -> list[str]:
        """Write the files that the kind's restorer needs into `directory`, and return their names."""


class PreparedChunk(NamedTuple):
    batches: Sequence[TensorBatch]
    usage: dict[str, int]
    """Increments of the fields of `ResourceUsage`."""
    torch_seed: int


class ChunkDataset(Dataset[PreparedChunk]):
    """Maps (epoch, chunk index) to batches. Each chunk has a separate seed, independent of workers and resuming."""

    def __init__(self, model: TrainableModel, sampler: ChunkSampler, noise: Pipeline) -> None:
        self._model, self._sampler, self._noise = model, sampler, noise
        self._sample_chunks = lru_cache(1)(sampler.sample_chunks)

    def __getitem__(self, key: tuple[int, int]) -> PreparedChunk:
        epoch, index = key
        random = np.random.default_rng([self._sampler.seed, epoch, index, 1])
        torch_seed = int(random.integers(2**63))
        rows = self.add_noise(self._sampler.rows.take(self._sample_chunks(epoch)[index]), epoch + 1)
        skipped_count = self._model.count_skipped_rows(rows)
        usage = {"rows": len(rows.input), "characters": len(rows.input.codes), "rows_left_out": skipped_count}
        return PreparedChunk(self._model.create_batches(rows, random), usage, torch_seed)

    def iter_final_pass(self) -> Iterator[Batch]:
        """Yield the noisy chunks of the pass that follows the last epoch."""
        chunks = self._sampler.sample_final_pass()
        with SerialExecutor() as executor:
            for index in executor.map(int, range(len(chunks)), description="Final pass"):
                yield self.add_noise(self._sampler.rows.take(chunks[index]), self._sampler.epoch_count + 1)

    def add_noise(self, rows: pl.DataFrame | pa.Table, epoch_number: int) -> Batch:
        """Return `rows` with the noise of an epoch. Epoch 0 is for validation."""
        clean = self._noise.create_batch(Texts.from_arrow(rows["clean"]), Texts.from_arrow(rows["doc_id"]))
        return self._noise.apply_steps(clean, seed=self._sampler.seed << 32 | epoch_number)


@dataclass(frozen=True)
class Trainer:
    """Trains one model on a CUDA GPU if torch finds one, and otherwise on the CPU."""

    model: TrainableModel
    sampler: ChunkSampler
    validation_rows: pl.DataFrame
    noise: Pipeline
    track: str = "restore"
    worker_count: int | None = None
    """Processes that prepare batches. The default is none on the CPU, and one for each unused core with a GPU."""

    def run(
        self, directory: Path, on_epoch_end: Callable[[EpochResult], object] | None = None
    ) -> tuple[list[EpochResult], ResourceUsage]:
        """Train, from the checkpoint in `directory` if there is one, and leave the network at its best epoch.

        Returns:
            The result of each epoch, and the resources used.

        Raises:
            UserError: The checkpoint is corrupt, or the loss is not finite.
        """
        device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        network = self.model.network.to(device)
        optimizers = self.model.create_optimizers()
        state = _load_checkpoint(directory / CHECKPOINT_FILE, network, optimizers)
        start_time, start_cpu_time = time.monotonic() - state["seconds"], time.process_time() - state["cpu_seconds"]
        pending_losses: list[torch.Tensor] = []

        def collect_losses() -> None:
            """Move the losses to the host. This waits for the GPU, so it is not done after every step."""
            state["losses"] += torch.stack(pending_losses).tolist() if pending_losses else []
            pending_losses.clear()
            if not np.isfinite(state["losses"]).all():
                raise UserError("the loss is not finite; train again into a new --out, with a lower --learning-rate")

        def save_checkpoint() -> float:
            """Write the checkpoint, and return the time at which the next one is due."""
            collect_losses()
            now = time.monotonic()
            state.update(seconds=round(now - start_time, 1), cpu_seconds=round(time.process_time() - start_cpu_time, 1))
            weights = {"network": network.state_dict(), "optimisers": [item.state_dict() for item in optimizers]}
            with replace_atomically(directory / CHECKPOINT_FILE) as temporary_path:
                torch.save(state | weights, temporary_path)
            return now + max(_CHECKPOINT_INTERVAL_SECONDS, (time.monotonic() - now) / _MAX_CHECKPOINT_TIME_FRACTION)

        checkpoint_deadline = time.monotonic() + _CHECKPOINT_INTERVAL_SECONDS
        history = [EpochResult(**epoch) for epoch in state["history"]]
        epoch_count, dataset = self.sampler.epoch_count, ChunkDataset(self.model, self.sampler, self.noise)
        chunk_counts = [len(self.sampler.sample_chunks(epoch)) for epoch in range(epoch_count)]
        keys = [(epoch, index) for epoch in range(len(history), epoch_count) for index in range(chunk_counts[epoch])]
        # This also compiles the noise kernels once, before any worker is forked.
        validation = dataset.add_noise(self.validation_rows, 0)
        chunks = self._iter_chunks(dataset, keys[state["chunk"] :], device)
        for epoch in range(len(history), epoch_count):
            network.train()
            indexes, description = range(state["chunk"], chunk_counts[epoch]), f"Epoch {epoch + 1} of {epoch_count}"
            with SerialExecutor() as executor:
                for index in executor.map(int, indexes, description=description):
                    batches, usage, torch_seed = next(chunks)
                    torch.manual_seed(torch_seed)
                    for batch_index, batch in enumerate(batches):
                        state["steps"] += 1
                        progress = (sum(chunk_counts[:epoch]) + index + batch_index / len(batches)) / sum(chunk_counts)
                        rate_scale = _compute_rate_scale(state["steps"], progress)
                        pending_losses.append(self._run_step(batch, optimizers, rate_scale, device))
                    state |= {name: state[name] + count for name, count in usage.items()} | {"chunk": index + 1}
                    if time.monotonic() > checkpoint_deadline:
                        checkpoint_deadline = save_checkpoint()
            network.eval()
            collect_losses()
            history.append(self._validate_epoch(validation, epoch + 1, float(np.mean(state["losses"] or [0]))))
            if select_best_epoch(history) is history[-1]:
                state["best"] = copy.deepcopy(network.state_dict())
            state.update(history=[result.model_dump() for result in history], losses=[], chunk=0)
            checkpoint_deadline = save_checkpoint()
            if on_epoch_end:
                on_epoch_end(history[-1])
        network.load_state_dict(state["best"])
        network.eval()
        with torch.no_grad():
            self.model.fit_auxiliary_models(dataset.iter_final_pass(), validation)
        network.cpu()
        return history, ResourceUsage(
            **{name: state[name] for name in ResourceUsage.model_fields.keys() & state},
            parameters=sum(weight.numel() for weight in network.parameters()),
            trained_parameters=sum(weight.numel() for weight in network.parameters() if weight.requires_grad),
            device=device.type,
            precision="bfloat16" if has_bfloat16(device) else "float32",
            threads=torch.get_num_threads(),
        )

    def _iter_chunks(
        self, dataset: ChunkDataset, keys: list[tuple[int, int]], device: torch.device
    ) -> Iterator[PreparedChunk]:
        """Yield the chunks of `keys` in order. The first is prepared here, so that workers inherit compiled kernels."""
        is_cuda = device.type == "cuda"
        default_count = count_usable_cpus() - 1 if is_cuda and hasattr(os, "fork") else 0
        worker_count = default_count if self.worker_count is None else self.worker_count
        first_chunk = dataset[keys[0]]
        # Workers use no thread pool of the parent, so the warning about forking with threads does not apply.
        with warnings.catch_warnings(action="ignore"):
            loader = DataLoader(
                dataset,
                batch_size=None,
                sampler=keys[1:],
                num_workers=worker_count,
                pin_memory=is_cuda,
                multiprocessing_context="fork" if worker_count else None,
            )
            remaining_chunks = iter(loader)
        yield first_chunk
        yield from remaining_chunks

    def _run_step(
        self, batch: TensorBatch, optimizers: Sequence[torch.optim.Optimizer], rate_scale: float, device: torch.device
    ) -> torch.Tensor:
        """Run one optimizer step, and return its loss without waiting for the device."""
        with torch.autocast(device.type, torch.bfloat16, enabled=has_bfloat16(device)):
            loss = self.model.compute_loss({name: item.to(device, non_blocking=True) for name, item in batch.items()})
        self.model.network.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        torch.nn.utils.clip_grad_norm_(self.model.network.parameters(), 1.0)
        for optimizer in optimizers:
            for group in optimizer.param_groups:
                group["lr"] = group.setdefault("highest_lr", group["lr"]) * rate_scale
            with nullcontext() if has_bfloat16(device) else Float32Mode():
                optimizer.step()
        return loss.detach().float()

    def _validate_epoch(self, rows: Batch, number: int, loss: float) -> EpochResult:
        """Return an epoch's result, with the track's metric on the validation `rows`."""
        with torch.no_grad():
            predictions = [prediction.text for prediction in predict_rows(self.model, rows.input.to_list())]
        if self.track == "normalize":
            cer = score_normalized(rows.input.to_arrow(), rows.clean.to_arrow(), predictions).cer or 0.0
            return EpochResult(number=number, loss=loss, cer=cer, failed_rows=predictions.count(None))
        result = score(rows.input.to_arrow(), rows.target.to_arrow(), predictions)
        accuracy = result.candidate_accuracy or 0.0
        return EpochResult(number=number, loss=loss, accuracy=accuracy, failed_rows=result.failed_rows)


def _compute_rate_scale(step_count: int, progress: float) -> float:
    """Return the fraction of the peak learning rate: a linear warm-up, a plateau, and a linear decay to zero."""
    warmup = max(min(step_count / _WARMUP_STEPS, progress / _WARMUP_FRACTION), progress * 10)
    return min(warmup, 1, (1 - progress) / _DECAY_FRACTION)


def _load_checkpoint(
    path: Path, network: torch.nn.Module, optimizers: Sequence[torch.optim.Optimizer]
) -> dict[str, Any]:
    """Restore `network` and `optimizers` from `path` if it exists, and return the run's counters."""
    state: dict[str, Any] = {"history": [], "losses": [], "chunk": 0, "steps": 0, "best": None}
    state |= dict.fromkeys(("rows", "characters", "rows_left_out", "seconds", "cpu_seconds"), 0)
    if path.exists():
        try:
            state |= torch.load(path, map_location="cpu", weights_only=True)
            network.load_state_dict(state.pop("network"))
            for optimizer, stored in zip(optimizers, state.pop("optimisers"), strict=True):
                optimizer.load_state_dict(stored)
        except RuntimeError, EOFError, OSError, pickle.UnpicklingError:
            raise UserError(
                f"{path} is corrupt or holds a different architecture; delete it to restart the run"
            ) from None
    return state
