"""Steps that a recipe names by a Python file or module, as `steps.py`, `steps.py:Class` or `package.module:Class`."""

import ast
import copyreg
import sys
import traceback
from hashlib import sha256
from importlib import import_module
from inspect import isabstract
from pathlib import Path
from types import ModuleType
from typing import Any

from corpusgen.errors import UserError, format_unknown_name_error
from corpusgen.transforms.base import Step, Transform

_CODE_ENTRIES: dict[type[Step], dict[str, str]] = {}


def is_code_reference(name: str) -> bool:
    """Return whether a step's name in a recipe refers to a Python file or module."""
    return ":" in name or name.endswith(".py")


def get_code_entry(step: Step) -> dict[str, str]:
    """Return the manifest's record of a local step's code: its reference and digest. It is empty for other steps."""
    return _CODE_ENTRIES.get(type(step), {})


def load_local_step_class(reference: str, directory: Path) -> type[Step]:
    """Run the file or import the module that `reference` names, and return its step class.

    Args:
        reference: `file.py:Class`, `package.module:Class`, or `file.py` if that file defines exactly one step.
        directory: The recipe's directory, in which relative paths and modules are found.

    Returns:
        The class. Its instances can be unpickled by any process that can access the same path.

    Raises:
        UserError: The code does not exist, raises an exception, or does not define the step.
    """
    location, _, class_name = (reference, "", "") if reference.endswith(".py") else reference.rpartition(":")
    module = _load_module(location, directory.absolute())
    step_classes = {
        name: value
        for name, value in vars(module).items()
        if isinstance(value, type) and issubclass(value, Transform) and not isabstract(value)
    }
    if not class_name:
        names = [name for name, value in step_classes.items() if value.__module__ == module.__name__]
        if len(names) > 1:
            raise UserError(f'{location} defines the steps {", ".join(names)}; write "{location}:{names[0]}"')
        class_name = "".join(names)
    if class_name not in step_classes:
        if step_classes and class_name and not hasattr(module, class_name):
            raise UserError(f"{location}: {format_unknown_name_error('class', class_name, step_classes)}")
        raise UserError(
            f"{reference} is not a step; expected a subclass of TextTransform that defines rewrite_text, or of "
            "Transform that defines propose"
        )
    step_class = step_classes[class_name]
    if step_class not in _CODE_ENTRIES and not step_class.__module__.startswith("corpusgen."):
        public_location = Path(location).name if location.endswith(".py") else location
        digest = _compute_code_digest(Path(str(module.__file__)), directory)
        _CODE_ENTRIES[step_class] = {"code": f"{public_location}:{class_name}", "code_sha256": digest}
        # A worker cannot import the class by name, so it loads the same reference.
        arguments = f"{location}:{class_name}", directory.absolute()
        copyreg.pickle(step_class, lambda step: (_allocate_step, arguments, step.__getstate__()))
    return step_class


def _allocate_step(reference: str, directory: Path) -> Any:
    step_class = load_local_step_class(reference, directory)
    return step_class.__new__(step_class)


def _load_module(location: str, directory: Path) -> ModuleType:
    is_file = location.endswith(".py")
    path = directory / (Path(location).expanduser() if is_file else f"{location}.py")
    if is_file and not path.is_file():
        raise UserError(f"no such file: {path}")
    # The directory goes last, so that a script in it cannot shadow an installed library.
    if (import_directory := str(path.parent)) not in sys.path:
        sys.path.append(import_directory)
    try:
        return _execute_file(path) if path.is_file() else import_module(location)
    except Exception as error:
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)]
        line = f" at line {frames[-1].lineno}" if frames else ""
        raise UserError(f"loading {location} failed{line}: {type(error).__name__}: {error}") from error


def _execute_file(path: Path) -> ModuleType:
    """Run a file once per version of its contents, so that a long-lived process reloads it after an edit."""
    source = path.read_bytes()
    name = f"corpusgen_local_{sha256(bytes(path) + source).hexdigest()[:16]}"
    if name not in sys.modules:
        module = sys.modules[name] = ModuleType(name)
        module.__file__ = str(path)
        try:
            exec(compile(source, path, "exec"), vars(module))
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]


def _compute_code_digest(path: Path, directory: Path) -> str:
    """Return the SHA-256 of a file and of the local modules that it imports, transitively."""
    digest, paths = sha256(), [path]
    for current in paths:
        digest.update(source := current.read_bytes())
        for node in ast.walk(ast.parse(source)):
            if not isinstance(node, ast.Import | ast.ImportFrom):
                continue
            package = (node.module or "").split(".") if isinstance(node, ast.ImportFrom) else []
            level = node.level if isinstance(node, ast.ImportFrom) else 0
            for root in [current.parents[level - 1]] if level else [path.parent, directory]:
                for parts in (package, *([*package, *alias.name.split(".")] for alias in node.names)):
                    stem = root.joinpath(*parts)
                    files = stem.with_name(f"{stem.name}.py"), stem / "__init__.py"
                    paths += [file for file in files if any(parts) and file.is_file() and file not in paths]
    return digest.hexdigest()
