"""The optimizer and the export of the kinds that start from a pretrained base model."""

from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch

_WEIGHT_DECAY = 0.01


def create_fine_tuning_optimizer(*groups: tuple[Iterable[torch.nn.Parameter], float]) -> torch.optim.Optimizer:
    """Create an AdamW optimizer.

    A tensor whose root mean square exceeds 1 has its rate multiplied by it. Otherwise T5's embeddings, of magnitude
    about 20, would barely change.

    Args:
        groups: Pairs of parameters and their peak learning rate.

    Returns:
        The optimizer, over the parameters that require gradients.
    """
    parameter_groups = [
        {
            "params": [weight],
            "lr": rate * (scale := max(1.0, _compute_rms(weight))),
            "weight_decay": _WEIGHT_DECAY / scale,
        }
        for weights, rate in groups
        for weight in weights
        if weight.requires_grad
    ]
    return torch.optim.AdamW(parameter_groups, betas=(0.9, 0.98), fused=True)


def save_pretrained(directory: Path, *components: Any) -> list[str]:
    """Save `components`, such as a transformers model and its tokenizer, in `directory` and return the file names."""
    with TemporaryDirectory(dir=directory) as temporary_directory:
        for component in components:
            component.save_pretrained(temporary_directory)
        paths = sorted(path for path in Path(temporary_directory).iterdir() if path.is_file())
        return [path.replace(directory / path.name).name for path in paths]


def _compute_rms(weight: torch.Tensor) -> float:
    return float(weight.detach().square().mean().sqrt())
