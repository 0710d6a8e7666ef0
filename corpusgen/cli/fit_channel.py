"""The `fit-channel` command."""

from pathlib import Path
from typing import Annotated

import typer

from corpusgen.cli.terminal import escape_control_characters
from corpusgen.errors import UserError


def run_fit_channel(
    pairs: Annotated[
        str,
        typer.Argument(help="A JSONL, CSV, TSV or Parquet file, or a directory, with the columns clean and noisy."),
    ],
    output_path: Annotated[Path, typer.Option("--out", help="The JSON file to write.", dir_okay=False)],
    origin: Annotated[str, typer.Option(help="The provenance of the pairs, which dataset manifests record.")] = "",
) -> None:
    """Fit a model for the ocr_channel step to pairs of clean text and OCR output."""
    from corpusgen.ocr.channel.fitting import fit_channel_counts
    from corpusgen.readers.registry import resolve_sources
    from corpusgen.readers.source import Source
    from corpusgen.system.files import write_file_atomically

    [source] = resolve_sources([Source(path=pairs)])
    if output_path.exists() and any(
        not file.source.is_url and output_path.samefile(file.path) for file in source.files
    ):
        raise UserError(f"--out {output_path} is one of the input files; set --out to another path")
    text_pairs: list[tuple[str, str]] = []
    for records in source.read_records():
        if "noisy" not in records.table.column_names:
            raise UserError(f'{source.name}: expected the clean text under "clean" and the OCR output under "noisy"')
        text_pairs += zip(records.table["text"].to_pylist(), records.table["noisy"].to_pylist(), strict=True)
    try:
        counts, skipped_count = fit_channel_counts(text_pairs, origin)
    except UserError as error:
        raise UserError(f"{source.name}: {error}") from None
    output_path.parent.mkdir(parents=True, exist_ok=True)
    write_file_atomically(output_path, counts.to_json())
    rule_count = sum(len(ngram_counts.read_as) for ngram_counts in counts.sources.values())
    display_path = escape_control_characters(str(output_path))
    print(
        f"{display_path}: {rule_count:,} confusions from {counts.characters:,} characters at a CER of "
        f"{counts.cer:.3f}. Pairs skipped as empty or unrelated: {skipped_count:,} of {len(text_pairs):,}."
    )
