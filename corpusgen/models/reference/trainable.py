"""Batches, loss, calibration and export of the reference model."""

import shutil
from collections.abc import Iterable
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np
import polars as pl
import torch
from torch import nn
from torch.nn.functional import cross_entropy

from corpusgen.arrays.hashing import compute_keys
from corpusgen.arrays.kernels import Positions
from corpusgen.arrays.offsets import expand_segment_indices
from corpusgen.arrays.texts import Texts
from corpusgen.arrays.unicode import LOWER
from corpusgen.labels.classes import encode_classes
from corpusgen.models.metadata import ModelMetadata, TrainingConfig
from corpusgen.models.reference.context_model import CONTEXT_FILE, ContextModel, compute_context_features
from corpusgen.models.reference.context_training import create_context_model, fit_mixture, train_weights
from corpusgen.models.reference.features import WORD_SLOT_COUNTS, ReferenceFeatures, add_input_bonus, compute_features
from corpusgen.models.reference.network import LETTER_CLASS_COUNT, SUFFIX_LENGTH, NetworkOutput, ReferenceNetwork
from corpusgen.models.reference.restorer import BUNDLED_MODEL_DIRECTORY, COUNTS_FILE, DICTIONARY_FILE, load_vocabulary
from corpusgen.models.reference.vocabulary import BUNDLED_DICTIONARY_PATH
from corpusgen.models.reference.vocabulary_building import COUNT_COLUMNS, build_vocabulary, count_words
from corpusgen.models.restorer import RestorerOutput
from corpusgen.models.runtimes.onnx_session import NETWORK_FILE
from corpusgen.models.tagging.decoding import CandidateScores, tag_candidates
from corpusgen.models.training.data import TrainingData
from corpusgen.models.training.loop import TensorBatch, TrainableModel
from corpusgen.models.training.onnx_export import export_onnx, load_onnx_weights
from corpusgen.romanian.letters import CODE_POINT_COUNT
from corpusgen.text.batch import Batch

# A row's features use the counts of the other folds only. Otherwise no training word would be rare or unknown.
_FOLD_COUNT = 10
_SEQUENCE_WORDS = 64
_DEFAULT_BATCH_WORDS = 4096
_WORD_DROPOUT, _MASK_RATE = 0.05, 0.05
_SUFFIX_LOSS_WEIGHT, _MASKED_LOSS_WEIGHT = 0.1, 0.1
_DEFAULT_LEARNING_RATE, _TABLE_RATE_FACTOR, _WEIGHT_DECAY = 4e-3, 2, 0.05

_LETTER_CLASSES = np.zeros(CODE_POINT_COUNT, dtype=np.uint8)
_LETTER_CLASSES[[ord(letter) for letter in "abcdefghijklmnopqrstuvwxyzăâîșț"]] = np.arange(1, 32)
_INPUT_NAMES = ("word_ids", "word_numbers", "owners", "characters", "grams", "candidate_numbers", "row_indexes")


class ReferenceTrainable(TrainableModel):
    """The reference network with two auxiliary losses, both of which predict a word's last letters from its context.

    They train the features that distinguish *casă* from *casa* on words without marks, such as *om* and *omul*.
    """

    network: ReferenceNetwork

    def __init__(self, data: TrainingData, config: TrainingConfig) -> None:
        self.network = ReferenceNetwork()
        self.context_model = create_context_model(int(data.train["clean"].str.len_bytes().sum()))
        self._config = config
        self._is_dataset_new = True
        self._batch_words = config.batch_tokens or _DEFAULT_BATCH_WORDS
        self._has_document_folds = data.train["doc_id"].n_unique() >= 4 * _FOLD_COUNT
        self._dictionary = load_vocabulary(BUNDLED_MODEL_DIRECTORY).dictionary
        self._counts = count_words(
            rows.with_columns(
                fold=self._assign_folds(Texts.from_arrow(rows["doc_id"]), Texts.from_arrow(rows["clean"]))
            )
            for rows in data.train.iter_slices(50_000)
        )
        self._vocabulary = build_vocabulary(self._dictionary, self._counts, _FOLD_COUNT)

    def load_weights(self, directory: Path) -> None:
        """Load a trained model's weights, add its word counts, and move its word embeddings to their new ranks."""
        auxiliary_names = [name for name in self.network.state_dict() if name.startswith("suffix_classifiers")]
        load_onnx_weights(self.network, directory / NETWORK_FILE, optional_names=auxiliary_names)
        self.context_model = ContextModel.from_directory(directory)
        self._is_dataset_new = (
            ModelMetadata.from_directory(directory).plan.dataset_digest != self._config.dataset_digest
        )
        if self._is_dataset_new:
            # Fold 0 is in every view.
            initial_counts = pl.read_parquet(directory / COUNTS_FILE).with_columns(fold=0)
            self._counts = pl.concat([self._counts, initial_counts], how="diagonal_relaxed")
            self._vocabulary = build_vocabulary(self._dictionary, self._counts, _FOLD_COUNT)
        slot_count = WORD_SLOT_COUNTS["word"]
        old_slots = load_vocabulary(directory).ranks.find_indices(self._vocabulary.ranks.keys[: slot_count - 1]) + 1
        table = self.network.words.weight.data
        table[1 : len(old_slots) + 1] = table[np.where(old_slots < slot_count, old_slots, 0)]

    def create_optimizers(self) -> list[torch.optim.Optimizer]:
        """Return Muon for the hidden matrices, and AdamW for embeddings, vectors and output layers."""
        tables = {module.weight for module in self.network.modules() if isinstance(module, nn.Embedding)}
        matrices: list[torch.Tensor] = []
        others: list[torch.Tensor] = []
        for weight in self.network.parameters():
            (others if weight in tables or weight.ndim == 1 or len(weight) < 100 else matrices).append(weight)
        rate = self._config.learning_rate or _DEFAULT_LEARNING_RATE
        return [
            torch.optim.Muon(matrices, rate, _WEIGHT_DECAY, adjust_lr_fn="match_rms_adamw"),
            torch.optim.AdamW(
                others, rate * _TABLE_RATE_FACTOR, betas=(0.9, 0.99), weight_decay=_WEIGHT_DECAY, fused=True
            ),
        ]

    def create_batches(self, rows: Batch, random: np.random.Generator) -> list[TensorBatch]:
        """Concatenate the rows and split them into sequences of equal length, which avoids padding."""
        features, classes = self._create_examples(rows)
        word_count, offsets = len(features.word_ids), features.word_candidate_offsets
        features.word_ids[random.random(word_count) < _WORD_DROPOUT, 0] = 0
        suffix_positions = np.maximum(features.word_ends[:, None] - 1 - np.arange(SUFFIX_LENGTH), 0)
        suffixes = _LETTER_CLASSES[LOWER[rows.target.codes[suffix_positions]]]
        batch_count = max(1, round(word_count / self._batch_words))
        boundaries = np.linspace(0, word_count, batch_count + 1, dtype=np.int64).tolist()
        batches = []
        for first, end in pairwise(boundaries):
            if offsets[first] < offsets[end]:
                batch = _pack_sequences(features, first, end)
                batch["is_masked"] = torch.from_numpy(random.random(batch["row_indexes"].shape) < _MASK_RATE)
                batch["masked_indexes"] = batch["is_masked"].flatten()[: end - first].nonzero()[:, 0]
                batch["classes"] = torch.from_numpy(classes[offsets[first] : offsets[end]].astype(np.uint8))
                batch["suffixes"] = torch.from_numpy(suffixes[first:end].copy())
                batches.append(batch)
        return batches

    def compute_loss(self, batch: TensorBatch) -> torch.Tensor:
        """Return the candidates' cross-entropy plus the weighted auxiliary losses."""
        output, suffixes, masked = self._run_network(batch), batch["suffixes"].long(), batch["masked_indexes"]
        from_lstm, from_blocks = self.network.suffix_classifiers
        lstm_logits = from_lstm(output.suffix_states[: len(suffixes)]).reshape(-1, LETTER_CLASS_COUNT)
        masked_logits = from_blocks(output.word_states.index_select(0, masked)).reshape(-1, LETTER_CLASS_COUNT)
        masked_loss = cross_entropy(masked_logits, suffixes.index_select(0, masked).flatten(), reduction="sum")
        return (
            cross_entropy(output.scores, batch["classes"].long())
            + _SUFFIX_LOSS_WEIGHT * cross_entropy(lstm_logits, suffixes.flatten())
            + _MASKED_LOSS_WEIGHT * masked_loss / max(1, len(masked_logits))
        )

    def predict(self, texts: Texts) -> RestorerOutput:
        """Return `texts` with each candidate in its most probable form."""
        return RestorerOutput(tag_candidates(texts, self._compute_tagging_scores))

    def fit_auxiliary_models(self, training_chunks: Iterable[Batch], validation_rows: Batch) -> None:
        """Train the context model, and fit the mixture that calibrates the logits on `validation_rows`."""
        # An initial model that was trained on the same dataset has already made this pass.
        examples = map(self._create_examples, training_chunks if self._is_dataset_new else ())
        weights = train_weights(
            self.context_model.weights,
            ((compute_context_features(features), classes) for features, classes in examples),
        )
        self.context_model = replace(self.context_model, weights=weights)
        features = compute_features(validation_rows.input, self._vocabulary)
        if len(features.candidate_positions):
            terms, groups = self.context_model.compute_terms(self._compute_scores(features), features)
            classes = encode_classes(validation_rows.target.codes[features.candidate_positions])
            self.context_model = replace(self.context_model, mixture=fit_mixture(terms, groups, classes))

    def export(self, directory: Path) -> list[str]:
        """Write the network, the dictionary, the word counts and the context model, and return their file names."""
        example = compute_features(Texts.from_strings(["fata are o masina"]), self._vocabulary).get_inputs(0, 4)
        axes = {name: {1: "words"} if name.startswith("word_") else {0: "candidates"} for name in example}
        export_onnx(self.network, example, axes, directory / NETWORK_FILE)
        shutil.copyfile(BUNDLED_DICTIONARY_PATH, directory / DICTIONARY_FILE)
        totals = self._counts.group_by("word").agg(pl.sum(*COUNT_COLUMNS)).sort("word")
        totals.write_parquet(directory / COUNTS_FILE, compression_level=19, statistics=False)
        self.context_model.write(directory)
        return [NETWORK_FILE, DICTIONARY_FILE, COUNTS_FILE, CONTEXT_FILE]

    def _create_examples(self, rows: Batch) -> tuple[ReferenceFeatures, Positions]:
        """Return the features of training rows, from the counts of the other folds, and each candidate's class."""
        features = compute_features(rows.input, self._vocabulary, self._assign_folds(rows.doc_ids, rows.clean))
        return features, encode_classes(rows.target.codes[features.candidate_positions])

    def _run_network(self, batch: TensorBatch) -> NetworkOutput:
        device = self.network.attention_slopes.device
        tensors = (batch[name].to(device) for name in _INPUT_NAMES)
        inputs = [tensor.float() if tensor.is_floating_point() else tensor.long() for tensor in tensors]
        return self.network.compute_outputs(*inputs, is_masked=batch.get("is_masked"))  # type: ignore[misc]

    def _compute_scores(self, features: ReferenceFeatures) -> CandidateScores:
        """Return the network's logits, from packed sequences as in training, since torch is slow on single rows."""
        boundaries = [*range(0, len(features.word_ids), self._batch_words), len(features.word_ids)]
        batches = (_pack_sequences(features, first, end) for first, end in pairwise(boundaries))
        return np.concatenate([self._run_network(batch).scores.numpy(force=True) for batch in batches])

    def _compute_tagging_scores(self, texts: Texts, positions: Positions) -> CandidateScores:
        features = compute_features(texts, self._vocabulary)
        return add_input_bonus(self._compute_scores(features), texts, features)

    def _assign_folds(self, doc_ids: Texts, clean: Texts) -> Positions:
        return (compute_keys(doc_ids if self._has_document_folds else clean) % _FOLD_COUNT).astype(np.int64) + 1


def _pack_sequences(features: ReferenceFeatures, first_word: int, end_word: int) -> TensorBatch:
    """Return the inputs for a range of words as sequences of `_SEQUENCE_WORDS`, in narrow types for fast transfer."""
    arrays: dict[str, np.ndarray] = {**features.get_inputs(first_word, end_word)}
    arrays["row_indexes"] = expand_segment_indices(features.row_word_offsets)[None, first_word:end_word] + 1
    arrays = {name: array.astype(np.float16 if array.dtype.kind == "f" else np.int32) for name, array in arrays.items()}
    for name in ("word_ids", "word_numbers", "row_indexes"):
        words = arrays[name][0]
        padding = [(0, -len(words) % _SEQUENCE_WORDS), *[(0, 0)] * (words.ndim - 1)]
        arrays[name] = np.pad(words, padding).reshape(-1, _SEQUENCE_WORDS, *words.shape[1:])
    return {name: torch.from_numpy(array) for name, array in arrays.items()}
