"""The names of the markup formats, and their file extensions."""

from typing import Literal

type MarkupFormat = Literal["text", "markdown", "html", "xml", "latex", "subtitles"]

MARKUP_EXTENSIONS: dict[str, MarkupFormat] = {
    "txt": "text",
    "text": "text",
    "md": "markdown",
    "mdx": "markdown",
    "markdown": "markdown",
    "qmd": "markdown",
    "rmd": "markdown",
    "html": "html",
    "htm": "html",
    "xhtml": "html",
    "xml": "xml",
    "tei": "xml",
    "tex": "latex",
    "srt": "subtitles",
    "vtt": "subtitles",
}
"""The markup format of each lowercase file extension."""
