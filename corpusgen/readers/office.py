"""Validation of the ZIP container of DOCX and XLSX files."""

from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO

from corpusgen.errors import UserError

MAX_XML_BYTES = 500_000_000

_OLE_SIGNATURE = b"\xd0\xcf\x11\xe0"


@contextmanager
def open_office_package(content: bytes, format_name: str) -> Iterator[BytesIO]:
    """Yield `content` as a stream, and convert the errors of the library that parses it.

    Raises:
        UserError: The file is encrypted, corrupt, in the old binary format, or too large when decompressed.
    """
    from zipfile import ZipFile

    if content.startswith(_OLE_SIGNATURE):
        raise UserError(f"the file has a password or is in the old binary format; save it as {format_name} without one")
    try:
        members = ZipFile(BytesIO(content)).infolist()
        if sum(member.file_size for member in members if member.filename.endswith(".xml")) > MAX_XML_BYTES:
            raise UserError(f"the file has more than {MAX_XML_BYTES:,} bytes of XML")
        yield BytesIO(content)
    except UserError:
        raise
    # The libraries pass on the errors of zipfile, zlib and the XML parser, and raise KeyError for a missing part.
    except Exception as error:
        raise UserError(f"not a valid {format_name} file ({type(error).__name__})") from None
