"""Write docs/standard-results.md from a build of `standard`: `python -m scripts.standard_results out/standard`."""

import argparse
from collections.abc import Iterable, Sequence
from pathlib import Path

import pyarrow.compute as pc

import corpusgen
from corpusgen.arrays.texts import Texts
from corpusgen.builder.recipe import load_recipe
from corpusgen.dataset.loading import StoredDataset, open_dataset
from corpusgen.deduplication.contamination import TrainingRowIndex, select_uncontaminated_rows
from corpusgen.models.backends import create_backend
from corpusgen.models.reference.restorer import BUNDLED_MODEL_DIRECTORY
from corpusgen.models.system_label import format_system_label
from corpusgen.report.tables import Percentage, format_cell
from corpusgen.scoring import Score

PAGE_PATH = Path(__file__).parents[1] / "docs" / "standard-results.md"
BASELINES = ("echo", "lexicon", "reference")
METRICS = ("candidate_accuracy", "word_accuracy", "overcorrection_rate", "unwanted_edit_rate")
GENRE_CONFIGS = ("stripped", "typos", "ocr_light")

type GenreScores = dict[str, Score]


def score_system(dataset: StoredDataset, spec: str) -> dict[str, GenreScores]:
    """Return the scores of one system, with its default guard setting, by config and genre."""
    restorer, scores = corpusgen.load_restorer(spec), {}
    for config in dataset.configs:
        rows = dataset.read(config, "test")
        rows = rows.append_column("prediction", restorer.restore(Texts.from_arrow(rows["input"])).to_arrow())
        scores[config] = {}
        for genre in rows["source"].unique().to_pylist():
            genre_rows = rows.filter(pc.field("source") == genre)
            columns = (genre_rows[name] for name in ("input", "target", "prediction", "protected"))
            scores[config][genre] = corpusgen.score(*columns, doc_ids=genre_rows["doc_id"])
    return scores


def format_metric(result: Score, metric: str) -> str:
    return " ".join(format_cell(Percentage(getattr(result, metric), result.intervals[metric]))).strip()


def format_table(headers: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (headers, ["---"] * len(headers), *rows))


def render_page(dataset: StoredDataset, specs: Sequence[str]) -> str:
    """Score each system of `specs` on `dataset`, and return the page."""
    labels = {config: dataset.get_benchmark_label(config, "test") for config in dataset.configs}
    if unmatched := [config for config, label in labels.items() if not (label or dataset.get_engine_label(config))]:
        raise SystemExit(f"these configs do not have the rows of the standard benchmark: {', '.join(unmatched)}")
    backends = map(create_backend, specs)
    systems = {
        format_system_label(backend.name, backend.is_guarded): score_system(dataset, spec)
        for spec, backend in zip(specs, backends, strict=True)
    }
    headers = [f"`{label}`" for label in systems]
    selection = select_uncontaminated_rows(
        dataset.iter_batches(dataset.configs[0], "test", ["id", "clean"]),
        {"reference": TrainingRowIndex.from_directory(BUNDLED_MODEL_DIRECTORY)},
        None,
    )
    sections = [
        f"# Results on {labels[dataset.configs[0]]}",
        f"These are the scores to beat on the {selection.total_count:,} test rows of the "
        "[standard benchmark](standard.md). Each cell has a score and its 95% confidence interval over documents, in "
        "percent. [Metrics](metrics.md) defines the scores. `echo` returns its input. `lexicon` gives each word its "
        "most frequent form in the bundled word counts. `reference+guard` is the bundled model with its span guard; "
        f"{selection.contaminated_counts['reference']} of the test rows occur in its training text.",
        "These commands write this page:",
        "```sh\ncorpusgen build standard --no-baseline\npython -m scripts.standard_results out/standard\n```",
    ]
    if omitted := [f"`{config}`" for config in load_recipe("standard").configs if config not in dataset.configs]:
        sections.append(f"The build behind this page did not include {', '.join(omitted)}.")
    for metric in METRICS:
        rows = (
            [f"`{config}`", *(format_metric(sum(scores[config].values()), metric) for scores in systems.values())]
            for config in dataset.configs
        )
        sections += [f"## {Score.get_metrics()[metric].label} by config", format_table(["Config", *headers], rows)]
    genre_rows = [
        [
            f"`{config}`",
            genre,
            f"{result.rows:,}",
            str(result.document_count),
            *(format_metric(scores[config][genre], METRICS[0]) for scores in systems.values()),
        ]
        for config in GENRE_CONFIGS
        if config in dataset.configs
        for genre, result in next(iter(systems.values()))[config].items()
    ]
    digest_rows = (
        [f"`{config}`", label or dataset.get_engine_label(config), f"`{dataset.get_content_digest(config, 'test')}`"]
        for config, label in labels.items()
    )
    sections += [
        f"## {Score.get_metrics()[METRICS[0]].label} by genre",
        format_table(["Config", "Genre", "Rows", "Documents", *headers], genre_rows),
        "## Content digests",
        "A signature quotes the first 12 characters. A config with real OCR has the label of its engine, because "
        "another version of the engine gives different rows.",
        format_table(["Config", "Label", "Digest of the test split"], digest_rows),
    ]
    return "\n\n".join(sections) + "\n"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", help="the directory of the build")
    parser.add_argument("specs", nargs="*", help="model specs to score after the baselines")
    arguments = parser.parse_args()
    PAGE_PATH.write_text(render_page(open_dataset(arguments.dataset), [*BASELINES, *arguments.specs]), encoding="utf-8")
