"""The `py:` restorer: a user's Python callable or restorer object."""

import sys
import traceback
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, redirect_stdout
from dataclasses import replace
from importlib import import_module
from operator import attrgetter
from pathlib import Path
from typing import Any

from corpusgen.arrays.texts import Texts
from corpusgen.errors import UserError
from corpusgen.models.external.order_validation import validate_output_order
from corpusgen.models.options import ModelOptions
from corpusgen.models.restorer import BaseRestorer, Prediction, RestorerOutput, Traits, predict_rows
from corpusgen.system.fingerprints import compute_file_fingerprints, list_script_with_siblings
from corpusgen.system.redaction import redact_secrets

_PROTOCOL_HINT = (
    ". An object's `restore` method takes Texts and must return Texts; "
    "if it takes strings, name the method of an instance, as in py:mine:model.restore"
)


class FunctionRestorer(BaseRestorer):
    """Imports `MODULE:NAME` and calls it with each row, with a list of rows, or with `Texts`."""

    def __init__(self, name: str, target: str, options: ModelOptions) -> None:
        self.name, self._target, self._is_batched = name, target, options.batch
        module_name, _, attribute_name = target.rpartition(":")
        script_path = Path(module_name).expanduser().resolve() if module_name.endswith(".py") else None
        if script_path and not script_path.is_file():
            raise UserError(f"{module_name}: no such file")
        sys.path.insert(0, str(script_path.parent if script_path else Path.cwd()))
        previous_modules = set(sys.modules)
        with self._isolate_user_code():
            module = import_module(script_path.stem if script_path else module_name)
            attribute = attrgetter(attribute_name)(module)
            self._system: Any = attribute() if isinstance(attribute, type) else attribute
        module_file = getattr(module, "__file__", None)
        if script_path and module_file != str(script_path):
            raise UserError(f"{module_name} has the name of a module that is already imported; rename the file")
        self._is_restorer = hasattr(self._system, "restore")
        if not (callable(self._system) or self._is_restorer):
            raise UserError(f"{name} is a {type(self._system).__name__}; expected a function or a restorer")
        traits = getattr(self._system, "traits", Traits(options.track, runtime=f"Python {sys.version.split()[0]}"))
        self.traits = replace(traits, generative=traits.generative or options.project)
        self._source_files = [
            *(list_script_with_siblings(Path(module_file)) if module_file else ()),
            *_find_user_source_files(sys.modules.keys() - previous_modules),
        ]

    @property
    def identity(self) -> object:
        """The target, its calling convention and the fingerprints of the user's source files."""
        return self._target, self._is_batched, compute_file_fingerprints(self._source_files)

    def predict(self, texts: Texts) -> RestorerOutput:
        """Call the user's code. A None output is a failed row, and an exception is raised as `UserError`."""
        if not (rows := texts.to_list()):
            return RestorerOutput(texts)
        if self._is_restorer:
            with self._isolate_user_code(_PROTOCOL_HINT):
                predictions = predict_rows(self._system, rows)
        else:
            predictions = [*map(self._convert_output, self._call_function(rows))]
        if len(rows) > 1 and (self._is_batched or self._is_restorer):
            validate_output_order(self.name, rows, [prediction.text for prediction in predictions])
        return RestorerOutput.from_predictions(texts, predictions)

    def close(self) -> None:
        """Close the user's restorer, if it has a `close` method."""
        if self._is_restorer and hasattr(self._system, "close"):
            self._system.close()

    def _call_function(self, rows: Sequence[str]) -> list[object]:
        with self._isolate_user_code():
            result = self._system(list(rows)) if self._is_batched else map(self._system, rows)
            is_sequence = isinstance(result, Iterable) and not isinstance(result, str | bytes | Mapping | set)
            outputs = list(result) if is_sequence else None
        if outputs is None or len(outputs) != len(rows):
            actual = f"a {type(result).__name__}" if outputs is None else f"{len(outputs):,} output(s)"
            raise UserError(
                f"{self.name} returned {actual} for {len(rows):,} row(s); expected a list with one output for each"
            )
        return outputs

    def _convert_output(self, output: object) -> Prediction:
        if output is None:
            return Prediction(None, "no answer")
        if not isinstance(output, str):
            hint = "" if self._is_batched else "; for a function from a list to a list, add batch=yes to the SPEC"
            raise UserError(f"{self.name} returned a {type(output).__name__}; expected a string or None{hint}")
        if not output.isprintable() and any(unicodedata.category(character) == "Cs" for character in output):
            return Prediction(None, "not valid Unicode")
        return Prediction(str(output))

    @contextmanager
    def _isolate_user_code(self, hint: str = "") -> Iterator[None]:
        """Redirect standard output to standard error, and convert any exception to a redacted `UserError`."""
        try:
            with redirect_stdout(sys.stderr):
                yield
        except (Exception, SystemExit) as error:
            frame = traceback.extract_tb(error.__traceback__)[-1]
            is_user_frame = frame.filename != __file__ and "importlib" not in frame.filename
            location = f" at {frame.filename}:{frame.lineno}" * is_user_frame
            message = redact_secrets(str(error)) + hint * isinstance(error, AttributeError | TypeError)
            raise UserError(f"{self.name} raised {type(error).__name__}{location}: {message}") from error


def _find_user_source_files(module_names: Iterable[str]) -> Iterator[Path]:
    """Yield the files of the modules that are neither installed packages nor in the standard library."""
    for module_name in module_names:
        file = getattr(sys.modules[module_name], "__dict__", {}).get("__file__")
        if isinstance(file, str) and not {"site-packages", f"python3.{sys.version_info.minor}"} & {*Path(file).parts}:
            yield Path(file)
