"""Reading speed: each source format against the raw parser that a script would use, and markup's worst cases."""

import csv
import json
from collections.abc import Callable, Iterator
from functools import partial
from html import escape
from html.parser import HTMLParser
from itertools import batched, cycle, islice
from pathlib import Path

from benchmarks.cases import Case, Peer
from benchmarks.prose import count_megabytes, load_sentences
from benchmarks.timing import Call
from corpusgen.markup.registry import find_paragraphs
from corpusgen.readers.registry import resolve_sources
from corpusgen.readers.source import Source
from corpusgen.text.markup_formats import MarkupFormat

ROW_COUNT = 2000
PDF_PAGE_ROWS = 50
WORST_CASE_CHARACTERS = 20_000

# Each unit opens a construct that never closes, so a scanner that looks ahead from every opening is quadratic.
WORST_CASE_UNITS = [
    *("$a ", "\\[", "\\begin{align}", "\\a{", "\\a[", "`a``", "[a](", "*a ", "> ", "!!! a\n    "),
    *('<a b="', "<a {", "<script>", "<!--", "{%", "{{", "{\n", "---\na: b\n", "&lt;a ", "\n"),
]
TEMPLATES = {
    "txt": ("", "{}\n\n", ""),
    "md": ("", "## Titlu\n\n{} Vezi [ghidul](a.md) și `cod`, cu $x^2$.\n\n", ""),
    "html": ("<body>", '<p class="a">{} Vezi <a href="a">ghidul</a>.</p>\n', "</body>"),
    "xml": ("<TEI><text>", "<p>{} Vezi <hi>ghidul</hi>.</p>\n", "</text></TEI>"),
    "tex": ("", "{} Vezi \\emph{{ghidul}}~\\cite{{a}}, cu $x^2$.\n\n", ""),
    "srt": ("", "1\n00:00:01,000 --> 00:00:02,000\n{}\n\n", ""),
}


def write_rows(path: Path, rows: list[str]) -> None:
    """Write `rows` in the format of the extension of `path`."""
    paragraphs = [" ".join(batch) for batch in batched(rows, 4, strict=False)]
    records = [("doc_id", "text"), *((f"d{index // 20}", row) for index, row in enumerate(rows))]
    match path.suffix[1:]:
        case "jsonl":
            lines = (json.dumps({"doc_id": key, "text": row}, ensure_ascii=False) for key, row in records[1:])
            path.write_text("\n".join(lines), encoding="utf-8")
        case "csv":
            with path.open("w", encoding="utf-8", newline="") as file:
                csv.writer(file).writerows(records)
        case "xlsx":
            import openpyxl

            workbook = openpyxl.Workbook()
            for record in records:
                workbook.active.append(record)
            workbook.save(path)
        case "docx":
            import docx

            document = docx.Document()
            last_paragraph = document.add_paragraph()
            for paragraph in paragraphs:
                last_paragraph.insert_paragraph_before(paragraph)
            document.save(path)
        case "pdf":
            write_pdf(path, rows)
        case extension:
            head, template, tail = TEMPLATES[extension]
            path.write_text(head + "".join(template.format(escape(it)) for it in paragraphs) + tail, encoding="utf-8")


def write_pdf(path: Path, rows: list[str]) -> None:
    """Write `rows`, which repeat every `PDF_PAGE_ROWS`, as copies of one page. Drawing each page would be slow."""
    import matplotlib
    import pypdfium2
    from matplotlib.figure import Figure

    with matplotlib.rc_context({"pdf.fonttype": 42, "text.parse_math": False}):
        figure = Figure((20, 11))
        figure.text(0.02, 0.02, "\n".join(rows[:PDF_PAGE_ROWS]), size=8)
        figure.savefig(path)
    document = pypdfium2.PdfDocument.new()
    document.import_pages(pypdfium2.PdfDocument(path.read_bytes()), [0] * (len(rows) // PDF_PAGE_ROWS))
    document.save(path)


def create_read_call(directory: Path, extension: str, scale: int) -> Call:
    sentences = load_sentences()[: PDF_PAGE_ROWS if extension == "pdf" else None]
    rows = list(islice(cycle(sentences), ROW_COUNT * scale))
    write_rows(path := directory / f"{scale}.{extension}", rows)
    [source] = resolve_sources([Source(path=str(path))])
    return Call(lambda: sum(len(records.table) for records in source.read_records()), count_megabytes(rows))


def create_worst_case_call(markup_format: MarkupFormat, unit: str, scale: int) -> Call:
    document = unit * (WORST_CASE_CHARACTERS * scale // len(unit))
    return Call(lambda: find_paragraphs(document, markup_format), len(document) / 1e6)


def create_cases(temporary_directory: Path) -> Iterator[Case]:
    from markdown_it import MarkdownIt  # a dependency of rich

    parsers: dict[str, tuple[str, Callable[[str], object]]] = {
        "jsonl": ("json.loads alone", lambda text: [*map(json.loads, text.split("\n"))]),
        "csv": ("csv.DictReader alone", lambda text: [*csv.DictReader(text.splitlines())]),
        "md": ("markdown-it-py, parsing only", MarkdownIt().parse),
        "html": ("html.parser alone", lambda text: HTMLParser().feed(text)),
    }
    for extension in ("jsonl", "csv", *TEMPLATES, "xlsx", "docx", "pdf"):
        factory, peer = partial(create_read_call, temporary_directory, extension), None
        if extension in parsers:
            name, parse = parsers[extension]
            megabytes = factory(1).amount
            text = (temporary_directory / f"1.{extension}").read_text(encoding="utf-8")
            peer = Peer(name, Call(partial(parse, text), megabytes))
        yield Case(f"Read .{extension}", factory, peer, rounds=3)
    for markup_format in ("text", "markdown", "html", "latex"):
        factories = [partial(create_worst_case_call, markup_format, unit) for unit in WORST_CASE_UNITS]
        slowest = max(factories, key=lambda factory: factory(2).measure_time().cpu)
        yield Case(f"Worst markup of 20 KB: {markup_format}", slowest, rounds=3)
