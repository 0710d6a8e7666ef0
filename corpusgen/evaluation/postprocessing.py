"""The variants of a model's predictions: raw and projected, each with and without the span guard."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import batched
from pathlib import Path
from typing import Any

from corpusgen.arrays.arrow_input import coerce_string_column
from corpusgen.arrays.texts import Texts
from corpusgen.evaluation.inference import ModelRun
from corpusgen.evaluation.plan import format_directory_name
from corpusgen.evaluation.response_cache import open_response_cache
from corpusgen.models.guard import apply_span_guard
from corpusgen.models.projection import project_marks
from corpusgen.models.restorer import Prediction
from corpusgen.models.system_label import format_system_label
from corpusgen.scoring.assessment import Assessment, Assessor, ScoringOptions, compute_result
from corpusgen.scoring.inputs.gold import GoldData
from corpusgen.scoring.inputs.predictions import Provenance, write_predictions

_BATCH_ROWS = 4096


class VariantScorer:
    """Writes each variant of a model's predictions to the output directory, and scores it once, in memory."""

    def __init__(self, options: ScoringOptions, guard: bool | None, output_directory: Path) -> None:
        self._options, self._guard, self._output_directory = options, guard, output_directory
        self._assessor = Assessor(options)

    def assess_run(self, run: ModelRun, gold: GoldData) -> Iterator[Assessment]:
        """Yield the assessment of the raw output and, for a generative model, of its projection."""
        inputs = gold.read_column("input").to_pylist()
        with open_response_cache(run.cache_path) as cache:
            predictions = [cache.get_prediction(row) or Prediction(None) for row in inputs]
        failures = Counter(prediction.failure for prediction in predictions if prediction.text is None)
        extras: dict[str, Any] = {"failed_replies": dict(failures.most_common())}
        if run.backend.prompt:
            extras["usage"] = _compute_usage(predictions, run.backend.options.price)
        raw_texts = [prediction.text for prediction in predictions]
        yield self._assess_output(run, gold, "raw", inputs, raw_texts, extras)
        if run.traits.generative:
            # As in `corpusgen restore`, a failed row contributes no marks, so its projection equals its input.
            projected_texts = _postprocess_rows(project_marks, inputs, [text or "" for text in raw_texts])
            yield self._assess_output(run, gold, "projected", inputs, projected_texts, extras)

    def _assess_output(
        self,
        run: ModelRun,
        gold: GoldData,
        output: str,
        inputs: list[str],
        texts: list[str | None],
        extras: dict[str, Any],
    ) -> Assessment:
        name, ids = run.backend.name, gold.read_column("id")
        guard = run.backend.is_guarded if self._guard is None else self._guard
        # The guard cannot change the output of echo, which is the baseline of every table under one label.
        labels = {
            is_guarded: format_system_label(name, is_guarded and not run.backend.is_identity)
            + f", {output}" * run.traits.generative
            for is_guarded in (False, True)
        }
        directory = Path("predictions", format_directory_name(name) + "-projected" * (output == "projected"))
        columns = {False: coerce_string_column(texts)}
        columns[True] = coerce_string_column(_postprocess_rows(apply_span_guard, inputs, texts))
        assessment = self._assessor.assess_system(labels[guard], gold, columns[guard], latency=run.latency)
        extras = {"model": name, "output": output, "guard": guard, **extras}
        for is_guarded, column in columns.items():
            path = directory / ("guarded" if is_guarded else "") / f"{gold.config}.parquet"
            provenance = Provenance(
                model=labels[is_guarded],
                digest=gold.digest,
                config=gold.config or "",
                split=gold.split or "",
                selection=gold.selection,
                latency=run.latency,
            )
            write_predictions(self._output_directory / path, ids, column, provenance)
            if is_guarded == guard:
                extras["predictions"] = path.as_posix()
                scores = {**assessment.result.as_dict(), "intervals": assessment.intervals}
            else:
                result = compute_result(gold, column, self._options)
                scores = {**result.as_dict(), "intervals": result.intervals}
            extras["guarded" if is_guarded else "unguarded"] = {"predictions": path.as_posix(), **scores}
        return replace(assessment, extras=assessment.extras | extras)


def _postprocess_rows(
    postprocess: Callable[[Texts, Texts], Texts], inputs: list[str], texts: Sequence[str | None]
) -> list[str | None]:
    """Apply `postprocess` to each input and its prediction. A failed row remains None."""
    results = list(texts)
    for indices in batched((index for index, text in enumerate(texts) if text is not None), _BATCH_ROWS, strict=False):
        batch_inputs = Texts.from_strings([inputs[index] for index in indices])
        batch_outputs = Texts.from_strings([texts[index] or "" for index in indices]).normalize_nfc()
        for index, text in zip(indices, postprocess(batch_inputs, batch_outputs).to_list(), strict=True):
            results[index] = text
    return results


def _compute_usage(predictions: Sequence[Prediction], price: tuple[float, float] | None) -> dict[str, float | None]:
    """Return the token counts and cost of `predictions`, cached or not. A total is None if any row lacks its count."""
    counts = [row.prompt_tokens for row in predictions], [row.reply_tokens for row in predictions]
    prompt_tokens, reply_tokens = (None if None in column else sum(filter(None, column)) for column in counts)
    cost = None
    if price and prompt_tokens is not None and reply_tokens is not None:
        cost = (prompt_tokens * price[0] + reply_tokens * price[1]) / 1e6
    return {"prompt_tokens": prompt_tokens, "reply_tokens": reply_tokens, "cost": cost}
