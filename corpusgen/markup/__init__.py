"""Parsers that find the prose ranges of plain text, Markdown, HTML, XML, LaTeX and subtitles."""
