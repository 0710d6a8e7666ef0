"""Rendering the dataset card, `README.md`."""

import unicodedata
from importlib.resources import files

import regex
import yaml
from jinja2 import Environment, StrictUndefined

from corpusgen.dataset.card_header import format_card_header
from corpusgen.dataset.loading import StoredDataset
from corpusgen.dataset.manifest import CARD_FILENAME, Manifest
from corpusgen.report.dataset_summary import SummaryTable, build_baseline_table, build_noise_table, format_drop_counts
from corpusgen.system.files import write_file_atomically

_SAMPLE_COUNT = 3
_SAMPLE_LENGTH = 160
# Besides Markdown and HTML, the Hub renders $$ as mathematics. An underscore inside a word is not markup.
_MARKUP_PATTERN = regex.compile(r"[\\`*\[\]<>|&~$#]|(?<![^\W_])_|_(?![^\W_])|^[-+=]|(?<=^\d+)[.)](?= |$)")


class _TrustedMarkdown(str):
    """Generated Markdown, which the template inserts without escaping."""


def write_card(dataset: StoredDataset) -> None:
    """Render the card of `dataset` from its manifest and rows, and write it to the dataset directory."""
    manifest = dataset.manifest
    environment = Environment(
        finalize=_escape_markdown,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {"table": _format_table, "code": _format_code_block}
    template = files(__package__).joinpath("templates/dataset_card.md.jinja").read_text("utf-8")
    prepared = [step for config in manifest.configs.values() for step in config.prepared]
    text = environment.from_string(template).render(
        manifest=manifest,
        header=_TrustedMarkdown(format_card_header(manifest)),
        config=_TrustedMarkdown(dataset.configs[0]),
        split=dataset.splits[-1],
        noise=build_noise_table(manifest),
        baselines=build_baseline_table(manifest),
        dropped=format_drop_counts(manifest),
        samples=_build_sample_table(dataset),
        sources=_build_source_table(manifest),
        simulated=any(step.get("simulated") for step in prepared),
        engine=next(filter(None, (config.engine_label for config in manifest.configs.values())), None),
        citations=list(dict.fromkeys(filter(None, (source.get("citation") for source in manifest.recipe["sources"])))),
        digests=_build_digest_table(manifest),
        recipe=yaml.safe_dump(manifest.recipe, sort_keys=False, allow_unicode=True, default_flow_style=None, width=100),
    )
    write_file_atomically(dataset.directory / CARD_FILENAME, text)


def _escape_markdown(value: object) -> str:
    """Return `value` as one line of Markdown that renders literally."""
    if isinstance(value, _TrustedMarkdown):
        return value
    line = " ".join(str(value).split())
    line = "".join(ascii(char)[1:-1] if unicodedata.category(char) in ("Cc", "Cf") else char for char in line)
    return _MARKUP_PATTERN.sub(r"\\\g<0>", line)


def _format_code_block(text: str, language: str) -> _TrustedMarkdown:
    fence = "`" * max(3, 1 + max(map(len, regex.findall("`+", text)), default=0))
    return _TrustedMarkdown(f"{fence}{language}\n{text.strip()}\n{fence}")


def _format_table(table: SummaryTable) -> _TrustedMarkdown:
    alignments = ["--:" if index in table.numeric_columns else "---" for index in range(len(table.headers))]
    lines = [table.headers, alignments, *([*map(_escape_markdown, row)] for row in table.rows)]
    return _TrustedMarkdown("\n".join(f"| {' | '.join(cells)} |" for cells in lines))


def _build_source_table(manifest: Manifest) -> SummaryTable:
    rows = [
        [source["name"], f"{source['rows']:,}", source["license"] or "not stated", source["credit"] or "not stated"]
        for source in manifest.corpus["sources"]
    ]
    return SummaryTable(["Source", "Rows", "Licence", "Credit"], rows, range(1, 2))


def _build_digest_table(manifest: Manifest) -> SummaryTable:
    rows = [[name, *item] for name, config in manifest.configs.items() for item in config.digests.items()]
    return SummaryTable(["Config", "Split", "Content digest"], rows, range(0))


def _build_sample_table(dataset: StoredDataset) -> SummaryTable:
    """Select from each config's first rows, preferring short rows whose input differs from the target."""
    table_rows = []
    for name in dataset.configs:
        rows = next(dataset.iter_batches(name, dataset.splits[0], ["input", "target", "clean"]))[:200].to_pylist()
        rows.sort(key=lambda row: (len(row["clean"]) > _SAMPLE_LENGTH, row["input"] == row["target"]))
        for index, row in enumerate(rows[: _SAMPLE_COUNT if len(dataset.configs) <= 3 else 1]):
            texts = (text if len(text) <= 2 * _SAMPLE_LENGTH else f"{text[:_SAMPLE_LENGTH]}…" for text in row.values())
            table_rows.append(["" if index else name, *texts])
    return SummaryTable(["Config", "input", "target", "clean"], table_rows, range(0))
