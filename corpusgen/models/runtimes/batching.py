"""Batching and padding of token sequences."""

from collections.abc import Sequence

import torch
from torch.nn.utils.rnn import pad_sequence


def batch_indices_by_length(lengths: Sequence[int], max_tokens: int) -> list[list[int]]:
    """Group sequence indices into batches of similar length, to minimize padding.

    Args:
        lengths: The length of each sequence.
        max_tokens: The maximum size of a padded batch. A longer sequence gets a separate batch.

    Returns:
        The indices in each batch.
    """
    batches: list[list[int]] = []
    for index in sorted(range(len(lengths)), key=lengths.__getitem__):
        if not batches or (len(batches[-1]) + 1) * lengths[index] > max_tokens:
            batches.append([])
        batches[-1].append(index)
    return batches


def pad_sequences(sequences: Sequence[Sequence[int]], padding_value: int) -> torch.Tensor:
    """Return the sequences as one tensor, right-padded with `padding_value`."""
    return pad_sequence([torch.tensor(sequence, dtype=torch.long) for sequence in sequences], True, padding_value)


def build_model_inputs(sequences: Sequence[Sequence[int]], pad_token_id: int | None) -> dict[str, torch.Tensor]:
    """Return the `input_ids` and `attention_mask` tensors for a batch of token sequences."""
    mask = pad_sequences([[1] * len(sequence) for sequence in sequences], 0)
    return {"input_ids": pad_sequences(sequences, pad_token_id or 0), "attention_mask": mask}
