"""The base classes of pipeline steps."""

from abc import abstractmethod
from collections.abc import Callable
from functools import cache, wraps
from typing import Any, ClassVar

from pydantic import BaseModel, ConfigDict, JsonValue, ValidationError
from pydantic.alias_generators import to_snake

from corpusgen.arrays.distance import compute_edit_distances
from corpusgen.arrays.kernels import Codes
from corpusgen.arrays.offsets import find_positions
from corpusgen.arrays.randomness import RowRandom
from corpusgen.arrays.texts import Texts
from corpusgen.canonical.canonicalization import replace_cedillas
from corpusgen.romanian.letters import CEDILLAS
from corpusgen.text.batch import Batch
from corpusgen.text.edits import Edits
from corpusgen.transforms.parameter_errors import to_user_error
from corpusgen.transforms.parameters import Share

_to_snake_case = cache(to_snake)


class Step(BaseModel):
    """A step of a pipeline. Its fields are its parameters, both in Python and in recipes."""

    model_config = ConfigDict(frozen=True, extra="forbid", use_attribute_docstrings=True, defer_build=True)

    __slots__ = ("_method_cache",)

    p: Share = 1.0
    """The fraction of rows that the step applies to."""

    def __init__(self, /, **parameters: Any) -> None:
        try:
            super().__init__(**parameters)
        except ValidationError as error:
            step_class = type(self)
            raise to_user_error(
                error, step_class.__name__, lambda location: () if location else step_class.model_fields
            ) from None

    # Without this flag, pydantic validates nested steps through `__init__`, which loses the validation context and the
    # error locations.
    __init__.__pydantic_base_init__ = True  # type: ignore[attr-defined]

    @property
    def name(self) -> str:
        """The class name in snake case, which identifies the step in recipes and seeds its random numbers."""
        return _to_snake_case(type(self).__name__)


class Transform(Step):
    """The base class of steps that add noise. A subclass declares its parameters as fields and implements `propose`."""

    unit: ClassVar[str] = "characters"
    """The unit that `measure` counts."""
    alters_marks: ClassVar[bool] = True
    """Whether the step can add marks to the input or remove marks from it."""
    respells_targets: ClassVar[bool] = False
    """Whether the step changes the targets' spelling norm. Such a step cannot follow a step that alters marks."""
    must_be_first: ClassVar[bool] = False
    """Whether the step replaces the whole input, which would undo any preceding step."""
    max_task_bytes: ClassVar[int | None] = None
    """The maximum text size of one build task. A slow step sets it, for load balancing and resuming."""

    @property
    def requested_rate(self) -> float | None:
        """The expected ratio of the two counts that `measure` returns, or None if the step has no rate parameter."""
        return getattr(self, "cer" if self.unit == Transform.unit else "rate", None)

    @abstractmethod
    def propose(self, batch: Batch, random: RowRandom) -> Edits:
        """Return the edits to apply. A row's edits must depend only on that row and on `random`.

        Args:
            batch: The rows after the preceding steps. It must not be modified.
            random: The step's random numbers, keyed by row.

        Returns:
            The proposed edits. The pipeline drops those that protection forbids.
        """

    def assign_targets(self, before: Batch, after: Batch) -> Codes | None:
        """Return the targets after the step, if they cannot be derived from single edits.

        Args:
            before: The batch that `propose` received.
            after: The batch after the edits, with the targets that the edits imply.

        Returns:
            A replacement for `after.target.codes` that differs from it only in marks, or None to retain it. The targets
            of protected characters are always retained.
        """
        return None

    def measure(self, before: Batch, after: Batch, edits: Edits) -> tuple[int, int]:
        """Count the units that the step altered, for its realized rate.

        Args:
            before: The batch that `propose` received.
            after: The batch after the edits.
            edits: The applied edits, sorted by position.

        Returns:
            The number of altered units and the number of all units. By default, these are the Levenshtein distance
            with cedillas folded, and the number of characters outside frozen spans.
        """
        distance = compute_edit_distances(_fold_cedillas(before.input), _fold_cedillas(after.input)).sum()
        return int(distance), int(before.count_unfrozen_characters().sum())

    def prepare(self) -> dict[str, JsonValue]:
        """Check the step's external dependencies before any work starts, and describe them for the manifest.

        Returns:
            Everything besides the parameters that determines the output, such as an engine's version or a file's
            digest, without local paths. A build reuses completed tasks only while this value is unchanged.

        Raises:
            UserError: A dependency is missing or unusable.
        """
        return {}


def _fold_cedillas(texts: Texts) -> Texts:
    positions = find_positions(texts.codes, CEDILLAS)
    return replace_cedillas(texts, positions) if len(positions) else texts


def cache_step_method[S: Step, T](method: Callable[[S], T]) -> Callable[[S], T]:
    """Cache the result of a method that takes no arguments, per step instance.

    Unlike with `cached_property`, the cached value is excluded from the step's copies, pickles and comparisons.
    """

    @wraps(method)
    def get_cached_result(step: S) -> T:
        try:
            results: dict[str, T] = object.__getattribute__(step, "_method_cache")
        except AttributeError:
            object.__setattr__(step, "_method_cache", results := {})
        if method.__qualname__ not in results:
            results[method.__qualname__] = method(step)
        return results[method.__qualname__]

    return get_cached_result
