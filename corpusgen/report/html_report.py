"""The HTML report: a single file that makes no network request."""

import base64
import hashlib
from collections.abc import Callable, Iterator, Sequence
from importlib.resources import files
from itertools import zip_longest
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from corpusgen import __version__
from corpusgen.report import summary_tables
from corpusgen.report.plots import build_plots
from corpusgen.report.score_tables import build_score_tables
from corpusgen.report.tables import collect_signatures, escape_unprintable
from corpusgen.scoring.analysis.error_samples import KINDS
from corpusgen.scoring.assessment import Assessment
from corpusgen.scoring.findings import compute_findings
from corpusgen.system.files import write_file_atomically

# These limits bound the size of the page for any number of rows, sources and systems.
_MAX_ERROR_BYTES = 2_000_000
_MAX_TABLE_ROWS = 600
_MAX_CONFUSION_MATRICES = 60


def write_report(assessments: Sequence[Assessment], path: str | Path, notes: Sequence[str] = ()) -> None:
    """Write the HTML report.

    Args:
        assessments: At least one assessment, each computed with `ScoringOptions.details`.
        path: The output file. Its parent directories are created if necessary.
        notes: Sentences that qualify the results, listed below the summary.
    """
    path, html = Path(path), render_report(assessments, notes)
    path.parent.mkdir(parents=True, exist_ok=True)
    write_file_atomically(path, html)


def render_report(assessments: Sequence[Assessment], notes: Sequence[str] = ()) -> str:
    """Return the page that `write_report` writes."""
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["escape_unprintable"] = escape_unprintable
    environment.globals.update(KINDS=KINDS, zip=zip)
    style, script = (
        (files(__package__) / "templates" / name).read_text("utf-8") for name in ("report.css", "report.js")
    )
    findings = compute_findings(assessments)
    tables = build_score_tables(assessments, details=True)
    samplers = [assessment.error_sampler for assessment in assessments if assessment.error_sampler]
    error_counts = {kind: sum(sampler.row_counts[kind] for sampler in samplers) for kind in KINDS}
    return environment.get_template("report.html").render(
        version=__version__,
        style=style,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        assessments=assessments,
        notes=notes,
        conclusions=summary_tables.describe_findings(findings),
        metric_labels={metric: findings.track.get_metrics()[metric].label for metric in findings.track.HEADLINE},
        matrices={metric: summary_tables.build_matrix_table(findings, metric) for metric in findings.track.HEADLINE},
        pareto=summary_tables.build_pareto_table(findings),
        degradation=summary_tables.build_degradation_table(findings),
        degradation_tests=summary_tables.build_degradation_test_table(findings, is_abridged=True),
        ranking=summary_tables.build_ranking_table(findings, findings.configs),
        tables={table.name: table for table in tables},
        max_rows=_MAX_TABLE_ROWS,
        signatures=collect_signatures(tables),
        plots=build_plots(findings),
        confusion_matrices=[a for a in assessments if "confusion_matrix" in a.extras][:_MAX_CONFUSION_MATRICES],
        error_counts={kind: row_count for kind, row_count in error_counts.items() if row_count},
        errors=list(_render_errors(assessments, environment.get_template("error.html").render)),
    )


def _render_errors(assessments: Sequence[Assessment], render_sample: Callable[..., str]) -> Iterator[str]:
    """Yield the assessments' error samples in round-robin order, up to `_MAX_ERROR_BYTES` in total."""
    remaining_bytes = _MAX_ERROR_BYTES
    for samples in zip_longest(*(a.error_sampler.get_samples() if a.error_sampler else () for a in assessments)):
        for assessment, sample in zip(assessments, samples, strict=True):
            if sample:
                item = render_sample(assessment=assessment, sample=sample)
                if (remaining_bytes := remaining_bytes - len(item.encode())) < 0:
                    return
                yield item
