"""Training of the context model, and fitting of the coefficients that mix it with the network."""

from collections.abc import Iterable

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn.functional import cross_entropy

from corpusgen.arrays.kernels import Mask, Positions, kernel
from corpusgen.labels.classes import KEEP_CLASS
from corpusgen.models.reference.context_model import GROUP_COUNT, WEIGHT_SCALE, ContextFeatures, ContextModel
from corpusgen.models.reference.vocabulary import Float32s

_CHARACTERS_PER_SLOT = 20
_MAX_SLOT_BITS = 24
_LEARNING_RATE, _INITIAL_SQUARED_GRADIENT = 0.2, 0.5
_MIN_ERROR = 0.002
# Without enough validation rows, the mixture stays near the network's own logits.
_MIXTURE_PENALTY = 10.0
_DEFAULT_MIXTURE = np.tile(np.array([1, 0, 0], dtype=np.float32), (GROUP_COUNT, 1))


def create_context_model(character_count: int) -> ContextModel:
    """Return an untrained model, with a slot count that suits a training text of `character_count` characters."""
    slot_bits = min((character_count // _CHARACTERS_PER_SLOT + 1).bit_length(), _MAX_SLOT_BITS)
    return ContextModel(np.zeros(1 << slot_bits, dtype=np.int8), _DEFAULT_MIXTURE)


def train_weights(
    initial_weights: NDArray[np.int8], examples: Iterable[tuple[ContextFeatures, Positions]]
) -> NDArray[np.int8]:
    """Run one pass of logistic regression with AdaGrad.

    Args:
        initial_weights: The quantized weights to start from.
        examples: The features of each chunk, with the classes of all its candidates.

    Returns:
        The quantized weights.
    """
    # A weight and its sum of squared gradients are adjacent, so that an update touches one cache line.
    state = np.empty((len(initial_weights), 2), dtype=np.float32)
    state[:, 0], state[:, 1] = initial_weights * np.float32(WEIGHT_SCALE), _INITIAL_SQUARED_GRADIENT
    for features, classes in examples:
        slots = features.hashes & np.uint32(len(state) - 1)
        _update_weights(state, slots, classes[features.candidates], features.has_three_classes, _LEARNING_RATE)
    return np.rint(state[:, 0] / WEIGHT_SCALE).clip(-127, 127).astype(np.int8)


@torch.enable_grad()
def fit_mixture(terms: Float32s, groups: Positions, classes: Positions) -> Float32s:
    """Return the coefficients that minimize the cross-entropy of the mixed `terms` against `classes`."""
    default = torch.from_numpy(_DEFAULT_MIXTURE).double()
    mixture = default.clone().requires_grad_()
    inputs, labels = torch.from_numpy(terms).double(), torch.from_numpy(classes)
    optimizer = torch.optim.LBFGS([mixture], max_iter=100, line_search_fn="strong_wolfe")

    def compute_loss() -> torch.Tensor:
        optimizer.zero_grad()
        logits = (inputs * mixture[torch.from_numpy(groups), None]).sum(2)
        loss = cross_entropy(logits, labels, reduction="sum") + _MIXTURE_PENALTY * (mixture - default).square().sum()
        loss.backward()  # type: ignore[no-untyped-call]
        return loss

    optimizer.step(compute_loss)  # type: ignore[no-untyped-call]
    return mixture.detach().float().numpy()


@kernel
def _update_weights(
    state: Float32s, slots: NDArray[np.uint32], classes: Positions, has_three_classes: Mask, learning_rate: float
) -> None:
    for row in range(len(slots)):
        if classes[row] == KEEP_CLASS:
            continue
        first_logit = second_logit = 0.0
        for slot in slots[row]:
            first_logit += state[slot, 0]
            second_logit += state[slot ^ 1, 0]
        first_odds = np.exp(min(first_logit, 30.0))
        second_odds = np.exp(min(second_logit, 30.0)) * has_three_classes[row]
        for mark in range(1, 3):
            error = (classes[row] == mark) - (first_odds if mark == 1 else second_odds) / (1 + first_odds + second_odds)
            if abs(error) > _MIN_ERROR:
                for slot in slots[row]:
                    index = slot ^ (mark - 1)
                    state[index, 1] += error * error
                    state[index, 0] += learning_rate * error / np.sqrt(state[index, 1])
