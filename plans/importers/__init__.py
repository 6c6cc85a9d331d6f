"""Plan files of every format, read into our one. Nothing here touches the database."""

from collections.abc import Mapping

from plans.format.loading import decode, load_json, load_yaml
from plans.format.problems import FormatError, Problem
from plans.format.tooling import ToolSpec
from plans.importers import ltp, native, portia
from plans.importers.recognition import language_of, unfenced
from plans.importers.source import Source

__all__ = ["FORMATS", "Source", "read_source"]

FORMATS = ("yaml", "json", "portia", "ltp")


def read_source(source: str | bytes, tools: Mapping[str, ToolSpec], format: str | None = None) -> Source:
    """Read a plan, recognising its format unless told. Raises `FormatError` if the text yields no plan at all."""
    if format and format not in FORMATS:
        raise FormatError(Problem(f"The format is one of {', '.join(FORMATS)}.", field="format"))
    text = unfenced(decode(source))
    if not text.strip():
        raise FormatError(Problem("The plan is empty.", line=1))
    language = format if format and format != "portia" else language_of(text)
    if language == "ltp" and format != "portia":
        return ltp.read(text, tools)
    document = load_json(text) if language == "json" else load_yaml(text)
    if format == "portia" or portia.is_portia(document.data):
        return portia.read(document, tools)
    return native.read(document, tools, language)
