"""The `corpusgen train` command."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from corpusgen.cli.terminal import create_console, escape_control_characters


def run_train(
    kind: Annotated[
        str, typer.Argument(metavar="KIND", help="The kind of model: reference, bilstm, encoder or generative.")
    ],
    dataset: Annotated[str, typer.Argument(metavar="DATASET", help="A built dataset's directory or Hub id.")],
    output_directory: Annotated[Path, typer.Option("--out", metavar="DIR", help="A new directory for the model.")],
    epochs: Annotated[int, typer.Option(min=1, help="Passes over the train split, each with new noise.")] = 10,
    seed: Annotated[int, typer.Option(min=0, max=2**32 - 1, help="The seed of weights, order and noise.")] = 0,
    background: Annotated[
        list[str] | None,
        typer.Option(metavar="SOURCE", help="An out-of-domain source, sampled less each epoch. May be repeated."),
    ] = None,
    rows_per_epoch: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Sample at most this many rows for each epoch.")
    ] = None,
    validation_rows: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Validate each epoch on at most this many rows.")
    ] = None,
    track: Annotated[
        Literal["restore", "normalize"], typer.Option(help="With normalize, a generative model also repairs typos.")
    ] = "restore",
    base: Annotated[
        str | None, typer.Option(metavar="MODEL", help="The Hub id or directory that encoder or generative fine-tunes.")
    ] = None,
    init: Annotated[
        str | None, typer.Option(metavar="MODEL", help="Continue from a trained model's directory, or from reference.")
    ] = None,
    learning_rate: Annotated[float | None, typer.Option(metavar="RATE", help="The peak learning rate.")] = None,
    batch_tokens: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Tokens in a batch, or words for the reference kind.")
    ] = None,
    workers: Annotated[
        int | None, typer.Option(min=0, metavar="N", help="Processes that prepare batches. Default: 0 without a GPU.")
    ] = None,
) -> None:
    """Train a restorer on a dataset's clean text. Run the same command again to resume."""
    from corpusgen.models.metadata import EpochResult, select_best_epoch
    from corpusgen.models.training.train import train

    def format_metric(epoch: EpochResult) -> str:
        metric = f"candidate accuracy {epoch.accuracy:.3%}" if epoch.cer is None else f"CER {epoch.cer:.3%}"
        failures = f", {epoch.failed_rows:,} of which failed" if epoch.failed_rows else ""
        return f"{metric} on noisy validation rows{failures}"

    def print_epoch(epoch: EpochResult) -> None:
        console.print(f"Epoch {epoch.number} of {epochs}: loss {epoch.loss:.4f}, {format_metric(epoch)}")

    console = create_console(stderr=True)
    metadata = train(
        kind,
        dataset,
        output_directory,
        epochs=epochs,
        seed=seed,
        background=background or (),
        track=track,
        rows_per_epoch=rows_per_epoch,
        validation_rows=validation_rows,
        base=base,
        learning_rate=learning_rate,
        batch_tokens=batch_tokens,
        init=init,
        workers=workers,
        on_epoch_end=print_epoch,
    )
    if (usage := metadata.spent) and usage.rows_left_out:
        console.print(f"{usage.rows_left_out:,} of {usage.rows:,} rows were skipped: the base cannot represent them")
    best = select_best_epoch(metadata.history)
    print(escape_control_characters(f"{output_directory} holds epoch {best.number}, with {format_metric(best)}"))
