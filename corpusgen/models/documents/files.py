"""The input files of `restore`, and their output paths."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from corpusgen.errors import UserError
from corpusgen.models.documents.formats import check_extension, get_extension_format


class FileTask(NamedTuple):
    input_path: Path
    output_path: Path | None


def plan_file_tasks(
    paths: Sequence[Path], output_directory: Path | None, *, has_format: bool
) -> tuple[list[FileTask], list[Path]]:
    """List the files to restore, and check that no output would replace an input or another output.

    Args:
        paths: Files and directories. A directory expands to its prose files, except hidden ones, at any depth.
        output_directory: The root of the outputs, which retain their paths relative to the directory argument. For one
            input
            file, a path with the same extension that is not an existing directory names the output file itself.
        has_format: Whether the user has set the format, in which case a file's extension is not checked.

    Returns:
        The tasks, and the files of directories that are skipped because they have no prose extension.

    Raises:
        UserError: A path does not exist or has an unsupported format, or two paths collide.
    """
    named_files, skipped = list[tuple[Path, Path]](), list[Path]()
    for path in paths:
        if not path.exists():
            raise UserError(f"{path} does not exist")
        if not path.is_dir():
            if not has_format:
                check_extension(path)
            named_files.append((path, Path(path.name)))
            continue
        if output_directory and output_directory.resolve().is_relative_to(path.resolve()):
            raise UserError(f"the output directory {output_directory} must be outside the input directory {path}")
        files = _list_visible_files(path)
        skipped += [file for file in files if not get_extension_format(file)]
        if not (prose_files := [file for file in files if get_extension_format(file)]):
            raise UserError(f"{path} has no text, Markdown, HTML, XML, LaTeX or subtitle file")
        named_files += [(file, file.relative_to(path)) for file in prose_files]
    if output_directory is None:
        return [FileTask(file, None) for file, _ in named_files], skipped
    is_one_file = len(paths) == 1 and not paths[0].is_dir()
    if is_one_file and paths[0].suffix and output_directory.suffix == paths[0].suffix and not output_directory.is_dir():
        outputs = [(paths[0], output_directory)]
    elif output_directory.exists() and not output_directory.is_dir():
        raise UserError(f"the output directory {output_directory} is an existing file")
    else:
        outputs = [(file, output_directory / name) for file, name in named_files]
    _check_collisions(outputs)
    return [FileTask(*pair) for pair in outputs], skipped


def _get_file_identity(status: os.stat_result) -> tuple[int, int]:
    """Return a value that is equal for all paths and links to one file."""
    return status.st_dev, status.st_ino


def _list_visible_files(directory: Path) -> list[Path]:
    files = []
    for parent, directories, names in directory.walk():
        directories[:] = [name for name in directories if not name.startswith(".")]
        files += [parent / name for name in names if not name.startswith(".") and (parent / name).is_file()]
    return sorted(files)


def _check_collisions(outputs: list[tuple[Path, Path]]) -> None:
    inputs = {_get_file_identity(input_path.stat()): input_path for input_path, _ in outputs}
    input_by_output: dict[Path, Path] = {}
    for input_path, output_path in outputs:
        if output_path.exists() and (replaced := inputs.get(_get_file_identity(output_path.stat()))):
            raise UserError(f"the output {output_path} would overwrite the input {replaced}; choose another directory")
        if (other := input_by_output.setdefault(output_path, input_path)) != input_path:
            raise UserError(f"{other} and {input_path} would both be written to {output_path}; restore them separately")
