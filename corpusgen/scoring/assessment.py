"""The scores, intervals and error analysis of one system on one split, with the echo baseline."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from corpusgen import __version__
from corpusgen.arrays.texts import Texts
from corpusgen.errors import UserError
from corpusgen.scoring.inputs.gold import GoldData
from corpusgen.scoring.inputs.predictions import Latency, Predictions
from corpusgen.scoring.metrics.chunks import Column, ScoringChunk, iter_chunks
from corpusgen.scoring.metrics.count_kernel import Counts
from corpusgen.scoring.metrics.counts import AlignmentError, count_chunk
from corpusgen.scoring.metrics.innocomp import compute_innocomp_means
from corpusgen.scoring.metrics.intervals import Interval
from corpusgen.scoring.metrics.normalize import NormalizeScore, compute_distances, count_edits, normalize_column
from corpusgen.scoring.metrics.restore import Score
from corpusgen.scoring.metrics.results import Result, compute_ratio

# The analysis modules import polars, which takes longer than scoring a test set, so they load only for `details`.
if TYPE_CHECKING:
    from corpusgen.scoring.analysis.error_samples import ErrorSampler
    from corpusgen.scoring.analysis.train_vocabulary import TrainVocabulary

ECHO = "echo"
TRACKS: dict[str, type[Result]] = {track.TRACK: track for track in (Score, NormalizeScore)}


@dataclass(frozen=True, slots=True)
class ScoringOptions:
    """The track to score on, and the optional results to compute."""

    track: str = "restore"
    fold_cedillas: bool = False
    innocomp: bool = False
    details: bool = True
    """Whether to compute the breakdowns, confusions and error samples, which take most of the time."""


@dataclass(frozen=True, eq=False)
class Assessment:
    """The results of one system on one config and split."""

    system: str
    gold: GoldData
    result: Result
    latency: Latency | None = None
    extras: dict[str, Any] = field(default_factory=dict)
    """JSON values of the optional results: breakdowns, confusions, failures, InnoComp scores and input CER."""
    error_sampler: ErrorSampler | None = None
    echo: Assessment | None = None
    """The assessment of the echo baseline on the same rows. None for that baseline itself."""

    @property
    def intervals(self) -> dict[str, Interval | None]:
        """The 95% interval of each metric."""
        return self.result.intervals

    @property
    def document_count(self) -> int | None:
        """The number of documents, or None if the gold data has no document ids."""
        return self.result.document_count

    @property
    def signature(self) -> str:
        """The identifier of the test set, independent of the system. Results with equal signatures are comparable."""
        gold = self.gold
        fields = {
            "benchmark": gold.benchmark,
            "data": gold.digest[:12],
            "config": gold.config,
            "split": gold.split,
            "engine": gold.engine,
            "rows": gold.selection and gold.selection[:12],
        }
        return "|".join([self.result.signature, *(f"{name}:{value}" for name, value in fields.items() if value)])

    def as_dict(self) -> dict[str, Any]:
        """Return the JSON record that `corpusgen score --json` prints."""
        gold = self.gold
        return {
            "system": self.system,
            "dataset": gold.name,
            "digest": gold.dataset_digest or gold.digest,
            "content_digest": gold.digest,
            "config": gold.config,
            "split": gold.split,
            "signature": self.signature,
            "corpusgen": __version__,
            **self.result.as_dict(),
            "documents": self.document_count,
            "intervals": self.intervals,
            **({"latency": self.latency.model_dump()} if self.latency else {}),
            **self.extras,
            **({"echo": self.echo.as_dict()} if self.echo else {}),
        }


class Assessor:
    """Scores in-memory predictions, and caches the echo baseline and train vocabulary of each test set."""

    def __init__(self, options: ScoringOptions) -> None:
        self._options = options
        self._baselines: dict[tuple[str | None, ...], tuple[Assessment, TrainVocabulary | None]] = {}

    def assess_system(
        self,
        system: str,
        gold: GoldData,
        predictions: Column,
        *,
        latency: Latency | None = None,
        extras: Mapping[str, Any] | None = None,
    ) -> Assessment:
        """Score one system's predictions.

        Args:
            system: The system's label in every table and plot.
            gold: The rows to score against.
            predictions: One prediction per row of `gold`, in the same order. A null is a missing prediction.
            latency: The system's measured speed.
            extras: Additional JSON values for `Assessment.extras`.

        Returns:
            The assessment, with the echo baseline attached.

        Raises:
            UserError: On the restore track, a target differs from its input in more than marks.
        """
        if (key := (gold.digest, gold.config, gold.split, gold.selection)) not in self._baselines:
            vocabulary = _build_vocabulary(gold, self._options)
            self._baselines[key] = _assess_predictions(ECHO, gold, None, self._options, vocabulary), vocabulary
        echo, vocabulary = self._baselines[key]
        assessment = _assess_predictions(system, gold, predictions, self._options, vocabulary)
        return replace(assessment, latency=latency, echo=echo, extras={**assessment.extras, **(extras or {})})


def assess_systems(systems: Iterable[tuple[str, GoldData, Predictions]], options: ScoringOptions) -> list[Assessment]:
    """Score prediction files.

    Args:
        systems: The name, gold data and predictions of each file. If it is lazy, one file is in memory at a time.
        options: The track and the optional results.

    Returns:
        One assessment per file. A name that is already in use on the same config gets the file's path appended.

    Raises:
        UserError: A file does not match its gold data, or the files cover different splits or rows.
    """
    assessor = Assessor(options)
    assessments: list[Assessment] = []
    for name, gold, predictions in systems:
        matched = gold.match_predictions(predictions)
        latency, path = predictions.provenance.latency if predictions.provenance else None, predictions.file.path
        del predictions
        if assessments and gold.split != (first_split := assessments[0].gold.split):
            raise UserError(
                f"{path} is for the {gold.split} split, and an earlier file for {first_split}; score them separately"
            )
        if assessments and gold.selection != (first_gold := assessments[0].gold).selection:
            raise UserError(
                f"{path} is for {gold.row_count:,} rows of the split, and an earlier file for another "
                f"{first_gold.row_count:,}; score them separately, or evaluate the systems together"
            )
        assessment = assessor.assess_system(name, gold, matched, latency=latency)
        echo = assessment.echo or assessment
        used_names = {other.system for other in assessments if other.echo is echo}
        if name in used_names or (name == ECHO and assessment.result != echo.result):
            assessment = replace(assessment, system=f"{name} ({path})")
        assessments.append(assessment)
    return assessments


def include_echo(assessments: Sequence[Assessment]) -> list[Assessment]:
    """Return the assessments grouped by config, with exactly one echo assessment at the start of each group."""
    groups: dict[Assessment, list[Assessment]] = {}
    for assessment in assessments:
        groups.setdefault(assessment.echo or assessment, []).append(assessment)
    ordered: list[Assessment] = []
    for echo, members in groups.items():
        ordered += {ECHO: echo, **{member.system: member for member in members}}.values()
    return ordered


def compute_result(gold: GoldData, predictions: Column | None, options: ScoringOptions) -> Result:
    """Compute the metrics of `options.track`, without the optional results.

    Args:
        gold: The rows to score against.
        predictions: One prediction per row of `gold`, in the same order. None scores the echo baseline.
        options: The track and the cedilla policy.

    Returns:
        The result, with per-document counts if `gold` has a `doc_id` column.

    Raises:
        UserError: On the restore track, a target differs from its input in more than marks.
    """

    def count_rows(chunk: ScoringChunk) -> Counts:
        if options.track == Score.TRACK:
            return count_chunk(chunk, options.fold_cedillas).counts
        return count_edits(chunk, options.fold_cedillas)

    chunks = _iter_gold_chunks(gold, predictions, options, ("doc_id",))
    chunk_counts = ((count_rows(chunk), chunk.doc_ids) for _, chunk in chunks)
    try:
        return TRACKS[options.track].from_chunk_counts(chunk_counts, options.fold_cedillas, "doc_id" in gold.columns)
    except AlignmentError as error:
        location = gold.file.format_location(error.row or 0) if gold.file else f"{gold.name}, row {error.row}"
        raise UserError(f"{location}: {error.cause} (--track normalize)") from None


def _assess_predictions(
    system: str, gold: GoldData, predictions: Column | None, options: ScoringOptions, vocabulary: TrainVocabulary | None
) -> Assessment:
    result = compute_result(gold, predictions, options)
    extras: dict[str, Any] = {}
    error_sampler = None
    if options.details:
        extras, error_sampler = _analyze_errors(gold, predictions, options, vocabulary)
        if predictions is None:
            extras["input_cer"] = _compute_input_cer(gold, options)
    if options.innocomp:
        chunks = (chunk for _, chunk in _iter_gold_chunks(gold, predictions, options))
        extras["innocomp"] = compute_innocomp_means(chunks, options.fold_cedillas)
    return Assessment(system, gold, result, extras=extras, error_sampler=error_sampler)


def _analyze_errors(
    gold: GoldData, predictions: Column | None, options: ScoringOptions, vocabulary: TrainVocabulary | None
) -> tuple[dict[str, Any], ErrorSampler]:
    from corpusgen.scoring.analysis.breakdowns import Breakdowns
    from corpusgen.scoring.analysis.error_samples import ErrorSampler
    from corpusgen.scoring.analysis.positions import PositionMasks

    breakdowns, error_sampler = Breakdowns(TRACKS[options.track], vocabulary), ErrorSampler()
    for rows, chunk in _iter_gold_chunks(gold, predictions, options, ("id", "source", "clean", "edits")):
        if options.track == Score.TRACK:
            masks = PositionMasks.from_counts(count_chunk(chunk, options.fold_cedillas), options.fold_cedillas)
            breakdowns.add_rows(rows, masks.chunk_counts.counts)
            breakdowns.add_positions(rows, masks)
            error_sampler.add_restore_chunk(rows, masks)
        else:
            counts = count_edits(chunk, options.fold_cedillas)
            breakdowns.add_rows(rows, counts)
            error_sampler.add_normalize_chunk(rows, chunk, counts[:, NormalizeScore.COUNTS.index("char_edits")] > 0)
    return breakdowns.as_dict(), error_sampler


def _compute_input_cer(gold: GoldData, options: ScoringOptions) -> float | None:
    """Return the CER of the input against the clean text, a noise measure that is defined for every config."""
    edit_count = character_count = 0
    for _, chunk in _iter_gold_chunks(gold, None, replace(options, track=NormalizeScore.TRACK)):
        cleans, inputs = (
            normalize_column(column, options.fold_cedillas).to_list() for column in (chunk.targets, chunk.inputs)
        )
        edit_count += int(compute_distances(cleans, inputs).sum())
        character_count += sum(map(len, cleans))
    return compute_ratio(edit_count, character_count)


def _build_vocabulary(gold: GoldData, options: ScoringOptions) -> TrainVocabulary | None:
    if not (gold.read_train_batches and options.details and options.track == Score.TRACK):
        return None
    from corpusgen.scoring.analysis.train_vocabulary import TrainVocabulary

    return TrainVocabulary(Texts.from_arrow(rows["target"]) for rows in gold.read_train_batches(["target"]))


def _iter_gold_chunks(
    gold: GoldData, predictions: Column | None, options: ScoringOptions, extra_columns: Sequence[str] = ()
) -> Iterator[tuple[pa.Table, ScoringChunk]]:
    """Yield each chunk with its gold rows, which include the `extra_columns` that `gold` has."""
    target_column, span_columns = ("target", ["protected"]) if options.track == Score.TRACK else ("clean", [])
    names = [name for name in gold.columns if name in ("input", target_column, *span_columns, *extra_columns)]
    first_row = 0
    for rows in gold.read_batches(names):
        protected, doc_ids = (rows[name] if name in names else None for name in ("protected", "doc_id"))
        outputs = rows["input"] if predictions is None else predictions.slice(first_row, len(rows))
        for chunk in iter_chunks(rows["input"], rows[target_column], outputs, protected, doc_ids, first_row):
            yield rows.slice(chunk.first_row - first_row, len(chunk)), chunk
        first_row += len(rows)
