"""The table model that every output format renders."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from corpusgen.scoring.metrics.intervals import Interval

MEAN_CONFIG = "(mean)"
"""The `TableRow.config` of a mean over configs. A config name cannot contain parentheses."""


@dataclass(frozen=True, slots=True)
class Percentage:
    """A ratio and its interval, formatted in percent."""

    value: float | None
    interval: Interval | None = None
    is_marked: bool = False
    """Whether the cell is emphasized as tied for best."""


@dataclass(frozen=True, slots=True)
class PointDifference:
    """A difference between ratios and its interval, formatted in signed percentage points."""

    value: float | None
    interval: Interval | None = None


@dataclass(frozen=True, slots=True)
class PValue:
    """A p-value, formatted with three decimals."""

    value: float | None
    interval: None = None


type Cell = Percentage | PointDifference | PValue | int | float | str | None


class FormattedCell(NamedTuple):
    """The text of a cell."""

    value: str
    interval: str = ""
    is_marked: bool = False


class Grid(NamedTuple):
    """The text of a table: label columns, followed by cell columns."""

    label_headings: list[str]
    headings: list[str]
    is_text: list[bool]
    """For each cell column, whether it holds text instead of numbers."""
    rows: list[tuple[list[str], list[FormattedCell]]]


@dataclass(frozen=True, slots=True)
class TableRow:
    """The labels and cells of one row of a `ReportTable`."""

    system: str
    config: str
    signature: str
    group: str
    cells: Mapping[str, Cell]


@dataclass(frozen=True, slots=True)
class ReportTable:
    """A table of results, independent of the output format."""

    name: str
    title: str
    columns: Mapping[str, str]
    """The heading for each cell key. A column with an empty heading appears only in CSV."""
    rows: Sequence[TableRow]
    group: str = ""
    """The heading of the `TableRow.group` column, or an empty string to omit that column."""
    is_pivoted: bool = False
    """Whether the table has a single cell key, and is displayed with one row per system and one column per config."""
    note: str = ""

    def pivot_cells(self) -> tuple[list[str], dict[str, list[Cell]]]:
        """Return the configs, and each system's cell for each config. The table must have a single cell key."""
        [key] = self.columns
        cells = {(row.system, row.config): row.cells[key] for row in self.rows}
        configs = list(dict.fromkeys(config for _, config in cells))
        systems = dict.fromkeys(system for system, _ in cells)
        return configs, {system: [cells.get((system, config)) for config in configs] for system in systems}

    def format_grid(self, transpose: bool = False) -> Grid:
        """Format the headings, labels and cells as printable text. `transpose` applies only to a pivoted table."""
        if self.is_pivoted:
            configs, cells_by_system = self.pivot_cells()
            label_headings, headings = ["System"], [config or next(iter(self.columns.values())) for config in configs]
            rows = [([system], cells) for system, cells in cells_by_system.items()]
            if transpose:
                by_config = zip(headings, *cells_by_system.values(), strict=True)
                rows = [([config], cells) for config, *cells in by_config]
                label_headings, headings = ["Config"], [*cells_by_system]
        else:
            labels = {"group": self.group} if self.group else {}
            if len({row.config for row in self.rows}) > 1:
                labels = {"config": "Config"} | labels
            if any(row.system for row in self.rows):
                labels["system"] = "System"
            columns = {key: heading for key, heading in self.columns.items() if heading}
            label_headings, headings = [*labels.values()], [*columns.values()]
            rows = [([getattr(row, key) for key in labels], [*map(row.cells.get, columns)]) for row in self.rows]
        return Grid(
            label_headings,
            [*map(escape_unprintable, headings)],
            [any(isinstance(cells[index], str) for _, cells in rows) for index in range(len(headings))],
            [([*map(escape_unprintable, names)], [*map(_format_marked_cell, cells)]) for names, cells in rows],
        )


def collect_signatures(tables: Sequence[ReportTable]) -> list[str]:
    """Return the distinct signatures of the rows of `tables`, in order of first appearance."""
    signatures = (row.signature for table in tables for row in table.rows if row.signature)
    return list(dict.fromkeys(map(escape_unprintable, signatures)))


def escape_unprintable(text: str) -> str:
    """Return `text` with line breaks, control characters and invisible characters as backslash escapes."""
    return text if text.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def format_percent(value: float) -> str:
    """Format a fraction in percent with two decimals, or more where two would round it to 0 or 100."""
    digits = 2
    while value not in (0, 1) and round(100 * value, digits) in (0, 100) and digits < 9:
        digits += 1
    return f"{100 * value:.{digits}f}"


def format_cell(cell: Cell) -> tuple[str, str]:
    """Return a cell's formatted value, and its formatted interval or an empty string."""
    match cell:
        case None | Percentage(None) | PointDifference(None) | PValue(None):
            return "n/a", ""
        case Percentage(value, interval) if value is not None:
            bounds = f"[{format_percent(interval.low)}, {format_percent(interval.high)}]" if interval else ""
            return f"{format_percent(value)}%", bounds
        case PointDifference(value, interval) if value is not None:
            bounds = f"[{100 * interval.low:.2f}, {100 * interval.high:.2f}]".replace("-", "−") if interval else ""
            return "+" * (value > 0) + format_percent(value).replace("-", "−"), bounds
        case PValue(value) if value is not None:
            return f"{value:.3f}" if value >= 0.001 else "<0.001", ""
        case int():
            return f"{cell:,}", ""
        case float():
            return f"{cell:,.0f}" if cell >= 100 else f"{cell:.3g}", ""
    return escape_unprintable(str(cell)), ""


def _format_marked_cell(cell: Cell) -> FormattedCell:
    return FormattedCell(*format_cell(cell), isinstance(cell, Percentage) and cell.is_marked)
