"""The restorer interface and the types that a restorer returns."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, Protocol, Self

from corpusgen.arrays.texts import Texts
from corpusgen.errors import UserError

type Track = Literal["restore", "normalize"]


class Restorer(Protocol):
    """The minimal interface of a restorer. The attribute `traits` and the method `close` are optional."""

    @property
    def name(self) -> str:
        """The label used in tables and reports."""

    def restore(self, texts: Texts) -> Texts:
        """Return one output row for each NFC input row, in the same order."""


@dataclass(frozen=True, slots=True)
class Traits:
    """Metadata needed to interpret a restorer's scores and timings. An empty field means unknown."""

    track: Track = "restore"
    """The task that the restorer was trained or prompted for."""
    generative: bool = False
    """Whether it generates the whole row, in which case its projection is scored as well as its raw output."""
    runtime: str = ""
    """The inference library and its version, as in `onnxruntime 1.32.0`."""
    precision: str = ""
    threads: int | None = None
    accelerator: str = ""
    """The name of the GPU, if it runs on one."""


@dataclass(frozen=True, slots=True)
class Prediction:
    """A restorer's output for one row."""

    text: str | None
    """The output text, or None if the row failed."""
    failure: str = ""
    """A short failure reason, identical for all rows that fail in the same way."""
    prompt_tokens: int | None = None
    reply_tokens: int | None = None


@dataclass(frozen=True, slots=True)
class RestorerOutput:
    """A restorer's output for a batch. The mappings are keyed by row index."""

    texts: Texts
    """One row for each input row, not necessarily in NFC. A failed row equals its input."""
    failures: Mapping[int, str] = field(default_factory=dict)
    """The failure reason of each failed row."""
    prompt_tokens: Mapping[int, int] = field(default_factory=dict)
    reply_tokens: Mapping[int, int] = field(default_factory=dict)

    @classmethod
    def from_predictions(cls, inputs: Texts, predictions: Sequence[Prediction]) -> Self:
        """Combine per-row predictions into the output of a batch.

        Args:
            inputs: The input rows, which supply the text of failed rows.
            predictions: One prediction for each input row.

        Returns:
            The output of the batch.

        Raises:
            UserError: `predictions` and `inputs` differ in length.
        """
        _check_row_count("the restorer", len(predictions), len(inputs))
        indexed = list(enumerate(predictions))
        return cls(
            Texts.from_strings([inputs[index] if row.text is None else row.text for index, row in indexed]),
            {index: row.failure for index, row in indexed if row.text is None},
            {index: row.prompt_tokens for index, row in indexed if row.prompt_tokens is not None},
            {index: row.reply_tokens for index, row in indexed if row.reply_tokens is not None},
        )

    def to_predictions(self) -> list[Prediction]:
        """Return one `Prediction` for each row."""
        return [
            Prediction(
                None if index in self.failures else text,
                self.failures.get(index, ""),
                self.prompt_tokens.get(index),
                self.reply_tokens.get(index),
            )
            for index, text in enumerate(self.texts.to_list())
        ]


class BaseRestorer(ABC):
    """Base class of restorers. A subclass sets `name` and implements `predict`."""

    name: str
    traits: Traits = Traits()

    @abstractmethod
    def predict(self, texts: Texts) -> RestorerOutput:
        """Run the restorer on a batch.

        Args:
            texts: The input rows, in NFC.

        Returns:
            One output row for each input row, with failures and token counts.
        """

    def restore(self, texts: Texts) -> Texts:
        """Restore the marks of a batch.

        Args:
            texts: The input rows, in NFC.

        Returns:
            The output rows in NFC. A failed row is returned unchanged.
        """
        return self.predict(texts).texts.normalize_nfc()

    def iter_predictions(self, texts: Texts) -> Iterator[dict[int, Prediction]]:
        """Yield predictions keyed by row index. A subclass may override this to yield rows as they complete."""
        yield dict(enumerate(_predict_and_check_row_count(self, texts).to_predictions()))

    def close(self) -> None:  # noqa: B027
        """Release the restorer's processes and connections. The default implementation does nothing."""


class _RestorerAdapter(BaseRestorer):
    """Adapts an object that has only `name` and `restore` to `BaseRestorer`."""

    def __init__(self, restorer: Restorer) -> None:
        self.restorer, self.name, self.traits = restorer, restorer.name, get_traits(restorer)

    def predict(self, texts: Texts) -> RestorerOutput:
        outputs = self.restorer.restore(texts)
        _check_row_count(self.name, len(outputs), len(texts))
        return RestorerOutput(outputs)

    def close(self) -> None:
        if close := getattr(self.restorer, "close", None):
            close()


def wrap_restorer(restorer: Restorer) -> BaseRestorer:
    """Adapt any restorer to `BaseRestorer`.

    Args:
        restorer: An object with `name` and `restore`.

    Returns:
        `restorer` itself if it is a `BaseRestorer`, otherwise an adapter that checks the output row count.
    """
    return restorer if isinstance(restorer, BaseRestorer) else _RestorerAdapter(restorer)


def get_traits(restorer: Restorer) -> Traits:
    """Return the restorer's `traits` attribute, or the default `Traits` if it has none."""
    return getattr(restorer, "traits", Traits())


def predict_rows(restorer: Restorer, rows: Sequence[str]) -> list[Prediction]:
    """Run any restorer on a list of strings.

    Args:
        restorer: The restorer to run.
        rows: The input rows, in NFC.

    Returns:
        One prediction for each row, failed rows included.

    Raises:
        UserError: The restorer returned a different number of rows.
    """
    return _predict_and_check_row_count(wrap_restorer(restorer), Texts.from_strings(rows)).to_predictions()


def postprocess_prediction(row: str, prediction: Prediction) -> Prediction:
    """Copy the outer whitespace of the input `row` to a prompted model's prediction, and mark a blank one as failed."""
    if prediction.text is None:
        return prediction
    if not prediction.text.strip():
        return replace(prediction, text=None, failure="empty")
    return replace(prediction, text=match_outer_whitespace(row, prediction.text))


def match_outer_whitespace(row: str, text: str) -> str:
    """Return `text` with its leading and trailing whitespace replaced by that of `row`."""
    return row.replace(row.strip(), text.strip(), 1) if row.strip() else text.strip() or row


def _predict_and_check_row_count(restorer: BaseRestorer, texts: Texts) -> RestorerOutput:
    output = restorer.predict(texts)
    _check_row_count(restorer.name, len(output.texts), len(texts))
    return output


def _check_row_count(name: str, output_count: int, input_count: int) -> None:
    if output_count != input_count:
        raise UserError(f"{name} returned {output_count:,} rows for {input_count:,} input rows; expected one for each")
