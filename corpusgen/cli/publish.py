"""The `corpusgen publish` command."""

from pathlib import Path
from typing import Annotated

import typer

from corpusgen.cli.options import WorkersOption
from corpusgen.cli.terminal import escape_control_characters
from corpusgen.cli.verify import exit_with_violations


def run_publish(
    directory: Annotated[Path, typer.Argument(metavar="DIR", help="A directory that `corpusgen build` created.")],
    repo_id: Annotated[str, typer.Argument(metavar="REPO_ID", help="The Hub repository, as owner/name.")],
    public: Annotated[bool, typer.Option("--public", help="Let anyone read it. By default it is private.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Verify and show the plan, but change nothing.")] = False,
    workers: WorkersOption = None,
) -> None:
    """Verify a dataset, and upload it to the Hugging Face Hub."""
    from corpusgen.dataset.publishing import publish
    from corpusgen.dataset.verification import InvalidDatasetError

    try:
        result = publish(directory, repo_id, public=public, dry_run=dry_run, workers=workers)
    except InvalidDatasetError as error:
        exit_with_violations(error.violations)
    destination = f"{repo_id} ({'public' if public else 'private'})"
    if not dry_run:
        print(f"Published {destination} at revision {result.revision}")
        return
    action = "create" if result.is_new_repository else "update"
    print(f"Would {action} {destination} with {result.shard_bytes / 1e6:,.1f} MB of shards:")
    for operation, paths in (("upload", result.uploaded_paths), ("delete", result.deleted_paths)):
        for path in paths:
            print(f"  {operation} {escape_control_characters(path)}")
