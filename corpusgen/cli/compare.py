"""`corpusgen compare`."""

from pathlib import Path
from typing import Annotated

import typer

from corpusgen.cli.options import (
    ColumnOption,
    FoldOption,
    FormatOption,
    JsonOption,
    RevisionOption,
    SplitOption,
    TrackOption,
)
from corpusgen.cli.output import print_notes, print_results
from corpusgen.errors import UserError


def run_compare(
    dataset: Annotated[str, typer.Argument(help="A directory or a Hub id.")],
    predictions_a: Annotated[Path, typer.Argument(help="The first system's predictions.")],
    predictions_b: Annotated[Path, typer.Argument(help="The second system's predictions. Differences are B minus A.")],
    config: Annotated[str | None, typer.Option(help="The config, unless the predictions record it.")] = None,
    split: SplitOption = None,
    revision: RevisionOption = None,
    column: ColumnOption = None,
    track: TrackOption = "restore",
    fold_cedillas: FoldOption = False,
    format: FormatOption = "table",
    json: JsonOption = False,
) -> None:
    """Test whether two systems differ, on the same rows, with the document as the unit."""
    from corpusgen import scoring
    from corpusgen.dataset.loading import open_dataset
    from corpusgen.report.score_tables import build_comparison_table, describe_difference
    from corpusgen.scoring.assessment import Assessor, ScoringOptions
    from corpusgen.scoring.inputs.gold import select_gold_data
    from corpusgen.scoring.inputs.predictions import read_predictions

    stored, options = open_dataset(dataset, revision), ScoringOptions(track, fold_cedillas, details=False)
    files = [read_predictions(path, column) for path in (predictions_a, predictions_b)]
    if len({file.provenance is None for file in files}) > 1 and config is None and len(stored.configs) > 1:
        raise UserError("only one of the two files records its config; pass --config to apply it to both")
    gold = select_gold_data(stored, files[0] if files[0].provenance else files[1], config, split)
    names = [file.name for file in files]
    if names[0] == names[1]:
        names = [str(predictions_a), str(predictions_b)]

    assessor = Assessor(options)
    first, second = (
        assessor.assess_system(name, gold, gold.match_predictions(file))
        for name, file in zip(names, files, strict=True)
    )
    differences = scoring.compare(first.result, second.result)

    record = {
        "signature": first.signature,
        "differences": {name: difference._asdict() for name, difference in differences.items()},
        "first": first.as_dict(),
        "second": second.as_dict(),
    }
    output_format = "json" if json else format
    print_results(output_format, [build_comparison_table(first, second, differences)], [record])
    if output_format == "table":
        print()
        for metric in first.result.PRIMARY:
            print(describe_difference(first, second, metric, differences[metric]))
    print_notes([first, second])
