"""`corpusgen evaluate`."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from corpusgen.cli.options import FoldOption, FormatOption, JsonOption, RevisionOption, TrackOption
from corpusgen.cli.output import print_notes, print_results
from corpusgen.cli.terminal import create_console, escape_control_characters

MODEL_SPEC_HELP = (
    "echo, lexicon, reference, a trained model's directory, hf:MODEL, openai:MODEL, cmd:COMMAND or py:MODULE:NAME. "
    "Settings follow after commas, as in openai:MODEL,prompt=bare,name=mine."
)
_LOG_INTERVAL_SECONDS = 10


class MultiValueCommand(TyperCommand):
    """Parses `--model a b` as `--model a --model b`, and `--config` likewise."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        value_options = {name for option in self.params if not getattr(option, "is_flag", True) for name in option.opts}
        groups: list[list[str]] = []  # Each is an option with its value, or a positional argument.
        expects_value = False
        for argument in args:
            if expects_value:
                groups[-1].append(argument)
            else:
                groups.append([argument])
            expects_value = not expects_value and argument in value_options
        positionals, option = [], ""
        for group in groups:
            if group[0].startswith("-"):
                option = group[0].partition("=")[0]
            else:
                positionals.append((group, option if option in ("--model", "--config") else ""))
        # If every positional argument follows a multi-value option, the last one is DATASET.
        for group, option in positionals[:-1] if all(option for _, option in positionals) else positionals:
            group[:0] = [option] if option else []
        return super().parse_args(ctx, [argument for group in groups for argument in group])


def run_evaluate(
    dataset: Annotated[str, typer.Argument(metavar="DATASET", help="A dataset directory or Hub id.")],
    model: Annotated[list[str], typer.Option(metavar="SPEC...", help=MODEL_SPEC_HELP)],
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The output directory. By default, out/<name>-evaluation.")
    ] = None,
    config: Annotated[list[str] | None, typer.Option(metavar="NAME...", help="By default, every config.")] = None,
    split: Annotated[str, typer.Option(help="The split to score.")] = "test",
    revision: RevisionOption = None,
    limit: Annotated[int | None, typer.Option(min=1, help="Only this many rows, the same in every config.")] = None,
    track: TrackOption = "restore",
    fold_cedillas: FoldOption = False,
    guard: Annotated[
        bool | None,
        typer.Option(
            "--guard/--no-guard",
            help="Score every model with or without the span guard. By default, only trained models have it.",
            show_default=False,
        ),
    ] = None,
    keep_seen: Annotated[bool, typer.Option("--keep-seen", help="Keep the rows that a model was trained on.")] = False,
    train: Annotated[
        str | None, typer.Option(metavar="DATASET", help="The source of few-shot examples and lexicon counts.")
    ] = None,
    prompt: Annotated[
        str | None, typer.Option(help="bare, verbose (the default), 1-shot, 2-shot, 3-shot, none, or a file.")
    ] = None,
    url: Annotated[str | None, typer.Option(help="The endpoint of openai: models. Else $OPENAI_BASE_URL.")] = None,
    key_env: Annotated[
        str | None, typer.Option(metavar="VARIABLE", help="The environment variable that holds that endpoint's key.")
    ] = None,
    price: Annotated[
        str | None, typer.Option(metavar="IN/OUT", help="Per million prompt and response tokens: 0.15/0.60.")
    ] = None,
    concurrency: Annotated[int | None, typer.Option(help="Concurrent requests. By default, 4.")] = None,
    retries: Annotated[int | None, typer.Option(help="Retries of a failed request. By default, 4.")] = None,
    timeout: Annotated[float | None, typer.Option(help="Response timeout in seconds. By default, 300.")] = None,
    project: Annotated[bool, typer.Option("--project", help="Also score cmd: and py: models projected.")] = False,
    threads: Annotated[int | None, typer.Option(min=1, help="Threads per model. By default, one per core.")] = None,
    timing_seconds: Annotated[
        float, typer.Option(min=0, help="The approximate time to spend on timing each model; 0 disables timing.")
    ] = 20,
    retime: Annotated[bool, typer.Option("--retime", help="Repeat the timings, and keep the predictions.")] = False,
    fresh: Annotated[bool, typer.Option("--fresh", help="Discard these models' cached responses and timings.")] = False,
    format: FormatOption = "table",
    json: JsonOption = False,
) -> None:
    """Run models on the same rows, and compare their scores and speed. Run the same command again to resume."""
    from corpusgen.evaluation.evaluate import REPORT_FILE, evaluate
    from corpusgen.evaluation.results_file import RESULTS_FILE
    from corpusgen.report.score_tables import build_score_tables
    from corpusgen.report.summary_tables import build_summary_tables, describe_findings

    settings = {"train": train, "prompt": prompt, "url": url, "key_env": key_env, "price": price, "project": project}
    limits = {"concurrency": concurrency, "retries": retries, "timeout": timeout}
    with _show_progress(fresh) as on_progress:
        evaluation = evaluate(
            dataset,
            model,
            out,
            revision=revision,
            configs=config or (),
            split=split,
            limit=limit,
            track=track,
            fold_cedillas=fold_cedillas,
            guard=guard,
            keep_seen=keep_seen,
            settings={name: value for name, value in (settings | limits).items() if value is not None},
            threads=threads,
            timing_seconds=timing_seconds,
            retime=retime,
            fresh=fresh,
            on_progress=on_progress,
        )
    tables = [*build_summary_tables(evaluation.assessments), *build_score_tables(evaluation.assessments, details=False)]
    if format == "table":
        tables = [table for table in tables if table.name != "more_scores"]
    print_results("json" if json else format, tables, [assessment.as_dict() for assessment in evaluation.assessments])
    if format == "table" and not json:
        print("", *map(escape_control_characters, describe_findings(evaluation.findings)), sep="\n", flush=True)
    for note in evaluation.notes:
        print(f"note: {escape_control_characters(note)}", file=sys.stderr)
    print_notes(evaluation.assessments, include_hints=False)
    message = f"Wrote {evaluation.output_directory / REPORT_FILE}, with {RESULTS_FILE}, paper/ and predictions/."
    print(escape_control_characters(message), file=sys.stderr)


@contextmanager
def _show_progress(fresh: bool) -> Iterator[Callable[[str], None]]:
    """Yield a callback that updates a spinner, or logs periodically outside a terminal. Ctrl-C prints how to resume."""
    from rich.text import Text

    console, last_log_time = create_console(stderr=True), time.monotonic()

    def update_status(message: str) -> None:
        nonlocal last_log_time
        status.update(Text(escape_control_characters(message)))
        if not console.is_interactive and time.monotonic() - last_log_time > _LOG_INTERVAL_SECONDS:
            console.print(escape_control_characters(message))
            last_log_time = time.monotonic()

    # A higher refresh rate would take CPU time from the model that is being timed.
    try:
        with console.status("Selecting the rows", refresh_per_second=2) as status:
            yield update_status
    except KeyboardInterrupt:
        command = "the same command" + " without --fresh" * fresh
        print(f"Interrupted. The responses so far are cached, and {command} resumes from them.", file=sys.stderr)
        raise
