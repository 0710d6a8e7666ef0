"""Inference with a fine-tuned generative model."""

from pathlib import Path

from corpusgen.arrays.texts import Texts
from corpusgen.models.generative.input_format import encode_prompt, find_lost_character, split_into_segments
from corpusgen.models.metadata import ModelMetadata
from corpusgen.models.restorer import BaseRestorer, Prediction, RestorerOutput, match_outer_whitespace
from corpusgen.models.runtimes.generation import GreedyGenerator

# Marks can double the token count. A longer response indicates a repetition loop.
_MAX_LENGTH_RATIO, _EXTRA_TOKENS = 2, 16


class GenerativeRestorer(BaseRestorer):
    """Generates each output row token by token, so any character may change."""

    def __init__(self, directory: Path, name: str) -> None:
        self._generator = GreedyGenerator.from_pretrained(directory)
        self.name, self.traits = name, self._generator.get_traits(ModelMetadata.from_directory(directory).plan.track)

    def predict(self, texts: Texts) -> RestorerOutput:
        return generate_rows(self._generator, texts)


def generate_rows(generator: GreedyGenerator, texts: Texts) -> RestorerOutput:
    """Generate each row segment by segment, retaining their outer whitespace. A failed segment fails its row."""
    segmented_rows = [split_into_segments(row) for row in texts.to_list()]
    predictions, prompts = {"": Prediction("", "", 0, 0)}, {}
    for text in dict.fromkeys(filter(None, (segment.strip() for segments in segmented_rows for segment in segments))):
        if lost_character := find_lost_character(generator.tokenizer, text):
            predictions[text] = Prediction(None, f"no token for {lost_character}", 0, 0)
        else:
            prompts[text] = encode_prompt(generator.network, generator.tokenizer, text)
    limits = [_MAX_LENGTH_RATIO * len(prompt) + _EXTRA_TOKENS for prompt in prompts.values()]
    predictions.update(zip(prompts, generator.generate(list(prompts.values()), limits), strict=True))
    rows = [_join_segments(row, [predictions[segment.strip()] for segment in row]) for row in segmented_rows]
    return RestorerOutput.from_predictions(texts, rows)


def _join_segments(segments: list[str], predictions: list[Prediction]) -> Prediction:
    failure = next((prediction.failure for prediction in predictions if prediction.text is None), "")
    pairs = zip(segments, predictions, strict=True)
    text = "".join(match_outer_whitespace(segment, prediction.text or "") for segment, prediction in pairs)
    return Prediction(
        None if failure else text,
        failure,
        sum(prediction.prompt_tokens or 0 for prediction in predictions),
        sum(prediction.reply_tokens or 0 for prediction in predictions),
    )
