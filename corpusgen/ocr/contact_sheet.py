"""A preview image of degraded lines and their OCR output."""

from collections.abc import Sequence
from textwrap import wrap

from PIL import Image, ImageDraw

from corpusgen.ocr.fonts import load_bundled_font
from corpusgen.ocr.line_breaking import MAX_LINE_LENGTH
from corpusgen.ocr.rate_control import OcrResult

_MARGIN, _INDENT, _LINE_HEIGHT, _FONT_SIZE = 16, 56, 22, 16


def draw_contact_sheet(results: Sequence[OcrResult], output_rows: Sequence[str]) -> Image.Image:
    """Draw each row's line images, each above its OCR output, followed by the row's final text.

    Args:
        results: The recognized lines. Rows without a result are omitted.
        output_rows: The text of each row after the step.

    Returns:
        A grayscale image.
    """
    face = load_bundled_font("DejaVuSans").load_face(_FONT_SIZE)
    entries: list[tuple[str, str | Image.Image]] = []
    for row in sorted({result.row for result in results}):
        row_results = [result for result in results if result.row == row]
        first_line = row_results[0].line
        entries += [("", ""), ("", f"{first_line.profile}, {first_line.font.name}, {first_line.size} px")]
        for result in row_results:
            entries += [("", result.line.render_image()), ("read", result.text)]
        entries += [("kept", line) for line in wrap(" ".join(output_rows[row].split()), MAX_LINE_LENGTH)]
    entries = entries[1:] or [("", "No line was rendered.")]

    sizes = [(face.getlength(item), _LINE_HEIGHT) if isinstance(item, str) else item.size for _, item in entries]
    widths, heights = zip(*sizes, strict=True)
    sheet = Image.new("L", (round(max(widths)) + _INDENT + 2 * _MARGIN, sum(heights) + 2 * _MARGIN), 255)
    canvas, top = ImageDraw.Draw(sheet), _MARGIN
    for (label, item), height in zip(entries, heights, strict=True):
        canvas.text((_MARGIN, top + 2), label, 120, face)
        if isinstance(item, str):
            canvas.text((_MARGIN + _INDENT, top + 2), item, 0 if label else 120, face)
        else:
            sheet.paste(item, (_MARGIN + _INDENT, top))
        top += height
    return sheet
