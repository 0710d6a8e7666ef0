"""Rendering of tables as LaTeX floats that fit the line width and compile with any engine."""

from collections.abc import Iterator, Sequence
from itertools import batched
from textwrap import wrap

from corpusgen.report.tables import FormattedCell, Grid, ReportTable, collect_signatures, escape_unprintable

_ESCAPES = (
    {character: "\\" + character for character in "#$%&_{}"}
    | {character: f"{{{character}}}" for character in "[]*"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
        "→": r"\textrightarrow{}",
        "−": "$-$",
    }
)
# pdfLaTeX stops at a character that its default font encoding lacks, so any other is written as its code point.
_LETTERS = "ăâîșțşţáàäãåçéèêëíìïñóòôöõőúùûüűý"
_SUPPORTED_CHARACTERS = frozenset(_LETTERS + _LETTERS.upper() + "ß–—…“”‘’±×")

# In characters of \small: the 345 pt line of the article class, and the padding between two columns.
_LINE_WIDTH, _COLUMN_GAP = 78, 2
_MAX_TEXT_WIDTH = 26
_MAX_FLOAT_LINES = 42


def escape_latex(text: str) -> str:
    """Return `text` as LaTeX source that typesets it literally."""
    escaped = (
        _ESCAPES.get(c) or (c if c.isascii() or c in _SUPPORTED_CHARACTERS else f"{{[}}U+{ord(c):04X}{{]}}")
        for c in escape_unprintable(text)
    )
    return "".join(escaped).replace("--", "-{}-")


def format_latex(tables: Sequence[ReportTable]) -> str:
    """Format `tables` as booktabs floats. Columns and rows that do not fit a page continue in further blocks."""
    lines = [r"% Needs \usepackage{booktabs,graphicx}."]
    for table in tables:
        lines += (f"% Signature: {signature}" for signature in collect_signatures([table]))
        # A matrix with too many configs for one line is transposed if that takes fewer blocks.
        grids = [table.format_grid(transpose) for transpose in (False, True)[: 1 + table.is_pivoted]]
        all_blocks = min((list(_format_blocks(grid)) for grid in grids), key=len)
        for index, blocks in enumerate(_paginate_blocks(all_blocks)):
            caption = escape_latex(table.title) + (", continued." if index else ".")
            note = [rf"\par\smallskip{{\footnotesize {escape_latex(table.note)}\par}}"] if table.note else []
            lines += [r"\begin{table}", r"\centering\small\setlength{\tabcolsep}{4pt}", rf"\caption{{{caption}}}"]
            lines += [*blocks, *note, r"\end{table}"]
    return "\n".join(lines) + "\n"


def _format_blocks(grid: Grid) -> Iterator[tuple[str, int]]:
    """Yield tabulars that together hold `grid`, each with its height in lines. Each repeats the label columns."""
    label_count = len(grid.label_headings)
    rows = [[*map(FormattedCell, labels), *cells] for labels, cells in grid.rows]
    headings = [*grid.label_headings, *grid.headings]
    widths = [
        min(_MAX_TEXT_WIDTH, max(*map(len, ["", *heading.split()]), *map(_measure_cell, column)))
        for heading, column in zip(headings, zip(*rows, strict=True), strict=True)
    ]
    column_groups: list[list[int]] = []
    for index in range(label_count, len(headings)):
        if not column_groups or sum(widths[i] + _COLUMN_GAP for i in (*column_groups[-1], index)) > _LINE_WIDTH:
            column_groups.append([*range(label_count)])
        column_groups[-1].append(index)
    alignments = ["l"] * label_count + ["l" if is_text else "r" for is_text in grid.is_text]
    for columns in column_groups:
        header = [_wrap_cell(FormattedCell(headings[index]), widths[index]) for index in columns]
        body = [[_wrap_cell(row[index], widths[index]) for index in columns] for row in rows]
        header_height, row_height = max(map(len, header)), max(len(cell) for row in body for cell in row)
        block_alignments = [alignments[index] for index in columns]
        for batch in batched(body, max(1, (_MAX_FLOAT_LINES - header_height - 2) // row_height), strict=False):
            lines = [
                # The widths are estimates, so a block that is still too wide, as in a two-column layout, is scaled.
                r"\par\smallskip\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
                rf"\begin{{tabular}}{{{''.join(block_alignments)}}}",
                r"\toprule",
                _format_row(header, block_alignments, "b"),
                r"\midrule",
                *(_format_row(row, block_alignments, "t") for row in batch),
                r"\bottomrule",
                r"\end{tabular}}",
            ]
            yield "\n".join(lines), header_height + 2 + row_height * len(batch)


def _paginate_blocks(blocks: Sequence[tuple[str, int]]) -> Iterator[list[str]]:
    page: list[str] = []
    page_height = 0
    for block, height in blocks:
        if page and page_height + height > _MAX_FLOAT_LINES:
            yield page
            page, page_height = [], 0
        page.append(block)
        page_height += height
    yield page


def _measure_cell(cell: FormattedCell) -> int:
    """Return the width of `cell` in characters. Its interval is set in a smaller size."""
    return max(1, len(cell.value), len(cell.interval) * 3 // 4)


def _wrap_cell(cell: FormattedCell, width: int) -> list[str]:
    """Return the LaTeX source of each line of `cell`."""
    lines = [escape_latex(line) for line in wrap(cell.value, width, break_on_hyphens=False)]
    lines = [rf"\textbf{{{line}}}" for line in lines] if cell.is_marked else lines
    return lines + [rf"{{\scriptsize {escape_latex(cell.interval)}}}"] * bool(cell.interval)


def _format_row(cells: Sequence[list[str]], alignments: Sequence[str], anchor: str) -> str:
    sources = (
        rf"\begin{{tabular}}[{anchor}]{{@{{}}{alignment}@{{}}}}{r'\\'.join(lines)}\end{{tabular}}"
        if len(lines) > 1
        else "".join(lines)
        for lines, alignment in zip(cells, alignments, strict=True)
    )
    return " & ".join(sources) + r" \\"
