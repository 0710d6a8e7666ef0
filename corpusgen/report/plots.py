"""Figures of scores against noise and latency, as inline SVG for the HTML report and as files for a paper."""

import io
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import cycle
from typing import Any

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter, StrMethodFormatter

from corpusgen.report.tables import escape_unprintable
from corpusgen.scoring.assessment import ECHO
from corpusgen.scoring.findings import Findings, RankedScore
from corpusgen.scoring.sweeps import SweepFamily

FIGURE_NAMES = "robustness", "configs", "latency"

# The light theme of report.css. In inline SVG, each color is replaced with the CSS variable of its name.
_COLORS = {
    "text": "#1b1f24",
    "border": "#d9dde3",
    "muted": "#5c6570",
    "series-1": "#0067a5",
    "series-2": "#c24e00",
    "series-3": "#00795a",
    "series-4": "#a43e85",
    "series-5": "#7a6400",
    "series-6": "#5b48b8",
}
_TEXT_COLOR, _BORDER_COLOR, _MUTED_COLOR, *_SERIES_COLORS = _COLORS.values()
# Markers and dashes distinguish the systems without color.
_MARKERS = "osD^vP*<>Xh"
_DASHES = ("-", "--", "-.", (0, (5, 1, 1, 1, 1, 1)), (0, (8, 2)))
_RC_PARAMS = {
    "text.parse_math": False,
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.titleweight": "bold",
    "axes.grid": True,
    "lines.linewidth": 1.3,
    "lines.markersize": 5,
    # Publishers reject Type 3 fonts, which are the default.
    "pdf.fonttype": 42,
    **dict.fromkeys(("text.color", "axes.labelcolor", "xtick.color", "ytick.color"), _TEXT_COLOR),
    **dict.fromkeys(("axes.edgecolor", "grid.color"), _BORDER_COLOR),
    **dict.fromkeys(("axes.spines.top", "axes.spines.right", "legend.frameon"), False),
}
_EMPTY_METADATA = {"svg": ("Creator", "Date", "Format", "Type"), "pdf": ("Creator", "CreationDate", "Producer")}
_MAX_SYSTEMS = 30
_MAX_INLINE_PLOTS = 36

type _Styles = Mapping[str, Mapping[str, Any]]
"""The `Line2D` properties of each system."""
type _Scores = Mapping[tuple[str, str | None], RankedScore]
"""The scores of one metric by system and config."""


@dataclass(frozen=True, slots=True)
class Plot:
    """One panel as inline SVG."""

    figure_name: str
    metric: str
    title: str
    svg: str


@dataclass(frozen=True, slots=True)
class _Panel:
    figure_name: str
    metric: str
    title: str
    draw: Callable[[Axes], None]
    height: float = 2.6
    """The height of a panel in inches, excluding the legend."""


def build_plots(findings: Findings) -> list[Plot]:
    """Render each panel that has data as SVG that takes its colors and fonts from the page."""
    styles, plots = _assign_styles(findings), []
    for panel in list(_iter_panels(findings, styles))[:_MAX_INLINE_PLOTS]:
        with _apply_style({"svg.fonttype": "none", "svg.hashsalt": f"{panel.metric} {panel.title}"}):
            svg = _save_figure(_draw_figure([panel], styles, has_titles=False), "svg", transparent=True).decode()
        for name, color in _COLORS.items():
            svg = svg.replace(f": {color}", f": var(--{name})")
        plots.append(Plot(panel.figure_name, panel.metric, panel.title, svg[svg.index("<svg") :]))
    return plots


def export_figures(findings: Findings) -> dict[str, bytes]:
    """Render one figure per name and metric, with one panel per sweep family. Returns PDF and SVG by filename."""
    styles = _assign_styles(findings)
    figures: dict[str, list[_Panel]] = {}
    for panel in _iter_panels(findings, styles):
        figures.setdefault(f"{panel.figure_name}_{panel.metric}", []).append(panel)
    files = {}
    for name, panels in figures.items():
        with _apply_style({"svg.hashsalt": name}):
            figure = _draw_figure(panels, styles, has_titles=panels[0].figure_name == "robustness")
            files[f"{name}.pdf"] = _save_figure(figure, "pdf")
            figure.set_layout_engine("none")  # Reuse the layout of the PDF.
            files[f"{name}.svg"] = _save_figure(figure, "svg")
    return files


def _assign_styles(findings: Findings) -> _Styles:
    systems = findings.submitted_systems[:_MAX_SYSTEMS]
    styles = zip(cycle(_SERIES_COLORS), cycle(_MARKERS), cycle(_DASHES))
    properties = "color", "marker", "linestyle"
    return {
        system: dict(zip(properties, (_MUTED_COLOR, "x", ":") if system == ECHO else next(styles), strict=True))
        for system in systems
    }


def _iter_panels(findings: Findings, styles: _Styles) -> Iterator[_Panel]:
    """Yield the panels of each headline metric. A metric that is zero for every system has none."""
    swept_configs = {config for family in findings.families for config in family.noise_by_config}
    other_configs = [config for config in findings.configs if config not in swept_configs]
    overall = findings.overall_config
    latencies = {
        point.system: point.p50_ms
        for point in findings.pareto
        if point.config == overall and point.p50_ms and point.system in styles
    }
    front = {point.system for point in findings.pareto if point.config == overall and not point.dominated_by}
    for metric in findings.track.HEADLINE:
        label = findings.track.get_metrics()[metric].label
        scores = {(s.system, s.config): s for s in findings.rankings if s.metric == metric and s.system in styles}
        if not any(score.value for score in scores.values()):
            continue
        for family in findings.families:
            yield _Panel("robustness", metric, family.name, partial(_draw_curves, family, scores, styles, label))
        if other_configs and len(findings.configs) > 1:
            title = "Other configs" if swept_configs else "By config"
            height = 0.7 + len(other_configs) * max(0.25, 0.08 * len(styles))
            draw = partial(_draw_dots, other_configs, scores, styles, label)
            yield _Panel("configs", metric, title, draw, max(height, 1.6))
        if points := {system: (x, scores[system, overall]) for system, x in latencies.items()}:
            label = f"{label}, mean" if overall is None else label
            yield _Panel("latency", metric, "Against latency", partial(_draw_latency, points, front, styles, label))


def _draw_curves(family: SweepFamily, scores: _Scores, styles: _Styles, label: str, axes: Axes) -> None:
    for system, style in styles.items():
        points = [(x, scores[system, c]) for c, x in family.noise_by_config.items() if (system, c) in scores]
        axes.plot([x for x, _ in points], [score.value for _, score in points], **style)
        if intervals := [(x, *score.interval) for x, score in points if score.interval]:
            axes.vlines(*zip(*intervals, strict=True), color=style["color"], linewidth=0.9)
    unit = f"\n({_shorten_label(family.unit, 26)})" if family.unit else ""
    axes.set(xlabel=f"Realized noise{unit}", ylabel=label)
    axes.locator_params("x", nbins=5, steps=[1, 2, 5, 10])
    axes.xaxis.set_major_formatter(FuncFormatter(_format_percent_tick))
    axes.yaxis.set_major_formatter(FuncFormatter(_format_percent_tick))


def _draw_dots(configs: Sequence[str], scores: _Scores, styles: _Styles, label: str, axes: Axes) -> None:
    """Draw one row of unconnected markers per config, since these configs have no common noise axis."""
    for index, (system, style) in enumerate(styles.items()):
        offset = 0.7 * (index + 0.5) / len(styles) - 0.35
        points = [(y + offset, scores[system, c]) for y, c in enumerate(configs) if (system, c) in scores]
        axes.plot([score.value for _, score in points], [y for y, _ in points], **{**style, "linestyle": ""})
        if intervals := [(y, *score.interval) for y, score in points if score.interval]:
            axes.hlines(*zip(*intervals, strict=True), color=style["color"], linewidth=0.9)
    axes.set_yticks(range(len(configs)), [_shorten_label(config, 22) for config in configs])
    axes.set(xlabel=label, ylim=(len(configs) - 0.5, -0.5))
    axes.grid(visible=False, axis="y")
    axes.hlines([y + 0.5 for y in range(len(configs) - 1)], 0, 1, _BORDER_COLOR, transform=axes.get_yaxis_transform())
    axes.locator_params("x", nbins=4)
    axes.xaxis.set_major_formatter(FuncFormatter(_format_percent_tick))


def _draw_latency(
    points: Mapping[str, tuple[float, RankedScore]], front: set[str], styles: _Styles, label: str, axes: Axes
) -> None:
    for system, (latency, score) in points.items():
        fill_style = "full" if system in front else "none"
        axes.plot(latency, score.value, **{**styles[system], "linestyle": ""}, fillstyle=fill_style, markersize=7)
        if score.interval:
            axes.vlines(latency, *score.interval, color=styles[system]["color"], linewidth=0.9)
    latencies = [latency for latency, _ in points.values()]
    xlabel = "Median latency for one row, ms" + "\nHollow: beaten by another system" * bool(points.keys() - front)
    axes.set(xlabel=xlabel, ylabel=label, xscale="log", xlim=(min(latencies) / 4, max(latencies) * 4))
    axes.xaxis.set_major_locator(LogLocator(numticks=7))
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,g}"))
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.yaxis.set_major_formatter(FuncFormatter(_format_percent_tick))


def _draw_figure(panels: Sequence[_Panel], styles: _Styles, has_titles: bool) -> Figure:
    """Draw `panels` in rows of up to three, above one legend."""
    column_count = 2 if len(panels) == 4 else min(len(panels), 3)
    row_count = -(-len(panels) // column_count)
    width = 3.7 if column_count == 1 else 7.2
    labels = [_shorten_label(system, 44) for system in styles]
    legend_columns = max(1, min(len(labels), int(width / (0.65 + 0.07 * max(map(len, labels))))))
    legend_height = 0.1 + 0.19 * -(-len(labels) // legend_columns)
    figure = Figure(figsize=(width, row_count * panels[0].height + legend_height), layout="constrained")
    for index, panel in enumerate(panels):
        axes = figure.add_subplot(row_count, column_count, index + 1)
        panel.draw(axes)
        if has_titles:
            axes.set_title(_shorten_label(panel.title, 26))
        if index % column_count:
            axes.set_ylabel("")
    overrides = {} if panels[0].figure_name == "robustness" else {"linestyle": ""}
    handles = [Line2D([], [], **{**style, **overrides}) for style in styles.values()]
    figure.legend(handles, labels, loc="outside lower center", ncols=legend_columns, handlelength=2.6, columnspacing=1)
    return figure


def _format_percent_tick(value: float, _position: int) -> str:
    return f"{round(100 * value, 8) + 0:g}%"


def _shorten_label(text: str, max_length: int) -> str:
    text = escape_unprintable(text)
    return text if len(text) <= max_length else f"{text[: max_length // 2 - 1]}…{text[-max_length // 2 :]}"


@contextmanager
def _apply_style(overrides: Mapping[str, Any]) -> Iterator[None]:
    with matplotlib.style.context(["default", _RC_PARAMS, dict(overrides)]), warnings.catch_warnings():
        # A browser draws inline SVG text with its own fonts. In a file, a missing glyph is a visible box.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


def _save_figure(figure: Figure, file_format: str, transparent: bool = False) -> bytes:
    output = io.BytesIO()
    metadata = dict.fromkeys(_EMPTY_METADATA[file_format])
    figure.savefig(output, format=file_format, transparent=transparent, metadata=metadata)
    return output.getvalue()
