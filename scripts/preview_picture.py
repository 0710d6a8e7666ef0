"""Draw `docs/images/rows.png`: the output of `corpusgen preview full` for one sentence. It requires Chromium."""

import shutil
from io import BytesIO, StringIO
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright
from rich.console import Console
from rich.terminal_theme import DIMMED_MONOKAI

from corpusgen.builder.preview import Preview
from corpusgen.builder.recipe import load_recipe
from corpusgen.cli.diff import LEGEND, build_diff_table

SENTENCE = "Când ajungi în Brașov, caută pe exemplu.ro/știri câte trenuri sunt până mâine dimineață."
CONFIGS = ["stripped", "partial", "substitutes", "typos", "casing", "pre1993", "ocr_heavy"]
_PAGE = (
    '<meta charset="utf-8"><pre style="display: inline-block; margin: 0; padding: 16px; color: {foreground}; '
    'background: {background}; font: 14px/1.5 DejaVu Sans Mono, monospace">{code}</pre>'
)


def main() -> None:
    terminal = Console(file=StringIO(), record=True, width=120)
    [rows_by_config] = Preview.from_recipe(load_recipe("full"), [SENTENCE], CONFIGS).compute_rows()
    terminal.print(build_diff_table(rows_by_config), "", LEGEND, sep="\n", end="")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page(device_scale_factor=1.5)
        page.set_content(terminal.export_html(theme=DIMMED_MONOKAI, code_format=_PAGE, inline_styles=True))
        image = Image.open(BytesIO(page.locator("pre").screenshot()))
    image.quantize(64).save(Path(__file__).parents[1] / "docs/images/rows.png", optimize=True)


if __name__ == "__main__":
    main()
