"""The text of a file or a download."""

import codecs
from io import BytesIO

from plans.errors import Invalid

PDF_PAGES = 2_000


def decode(data: bytes, name: str, encoding: str = "utf-8") -> str:
    try:
        return data.decode("utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding)
    except LookupError:
        raise Invalid(f"There is no encoding {encoding}. Try utf-8, utf-16 or cp1252.") from None
    except UnicodeError:
        raise Invalid(
            f"{name} is not {encoding.upper()} text. Save it as UTF-8, or give its encoding, such as cp1252 or utf-16."
        ) from None


def text_of(data: bytes, name: str, encoding: str = "utf-8") -> str:
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise Invalid(f"{name} is an office file or an archive. Save it as PDF or text, or use read_table for .xlsx.")
    return pdf_text(data, name) if data.startswith(b"%PDF-") else decode(data, name, encoding)


def pdf_text(data: bytes, name: str) -> str:
    from pypdf import PdfReader  # Slow to load.

    try:
        pages = PdfReader(BytesIO(data)).pages
        count = len(pages)
        text = "" if count > PDF_PAGES else "\n\n".join(page.extract_text().strip() for page in pages)
    except Exception as error:  # On a damaged file pypdf raises errors of every kind.
        raise Invalid(f"{name} is a PDF that can't be read: {error}.") from None
    if count > PDF_PAGES:
        raise Invalid(f"{name} has {count:,} pages, over the limit of {PDF_PAGES:,}.")
    if not text.strip():
        raise Invalid(f"{name} is a PDF without text, perhaps a scan.")
    return text


def html_text(page: str | bytes, name: str) -> str:
    """A page's main text, as Markdown."""
    import trafilatura  # Slow to load.

    text = trafilatura.extract(page, output_format="markdown", include_comments=False, favor_recall=True)
    if not (text := text or trafilatura.html2txt(page)).strip():
        raise Invalid(f"{name} has no text. It may need JavaScript.")
    return text
