"""The `corpusgen` command."""

import gc
import sys
from importlib import import_module

import typer

from corpusgen import __version__
from corpusgen.cli.terminal import escape_control_characters
from corpusgen.errors import UserError

# The module `cli.NAME` defines the function `run_NAME`, and may define `MultiValueCommand` to parse its arguments.
COMMANDS: tuple[str, ...] = (
    "build",
    "preview",
    "audit",
    "verify",
    "score",
    "compare",
    "fit_channel",
    "train",
    "evaluate",
    "restore",
    "publish",
)

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
for command in COMMANDS:
    module = import_module(f"corpusgen.cli.{command}")
    app.command(command.replace("_", "-"), cls=getattr(module, "MultiValueCommand", None))(
        getattr(module, f"run_{command}")
    )


@app.callback(invoke_without_command=True)
def handle_global_options(version: bool = typer.Option(False, "--version", help="Show the version.")) -> None:
    """Aligned benchmarks for Romanian diacritic restoration under real-world noise."""
    if version:
        print(__version__)
        raise typer.Exit


def main() -> None:
    """Run the command line. A `UserError` or `OSError` is printed without a traceback, with exit status 2."""
    # Imports create many long-lived objects, which the default threshold makes the collector traverse repeatedly.
    gc.set_threshold(100_000)
    try:
        app()
    except (UserError, OSError) as error:
        print(f"error: {escape_control_characters(str(error))}", file=sys.stderr)
        sys.exit(2)
    finally:
        # The collections at interpreter shutdown would traverse those objects again.
        gc.freeze()
