"""Which of our tools a Portia step means, and which of its parameters a literal is for."""

import re
from collections.abc import Collection, Mapping

from plans.format.tooling import ToolSpec

#: Portia's tools that do what one of ours does, by id or display name, less the word "tool".
OURS = {
    "llm": "llm",
    "search": "search",
    "calculator": "calculate_text",
    "file_reader": "read_file",
    "file_writer": "write_file",
    "extract": "fetch_url",
    "run_sql": "sql",
    "portia_google_gmail_send_email": "send_email",
    "portia_microsoft_outlook_send_email": "send_email",
}
_SYNONYMS = {
    "to": ("recipient", "recipients"),
    "path": ("filename", "file", "file_name"),
    "url": ("urls",),
    "query": ("sql", "search_term"),
}


def words(name: str) -> str:
    return re.sub(r"[\W_]+", "_", name.lower()).strip("_")


def tool_name(written: str, tools: Mapping[str, ToolSpec]) -> str:
    """The name of the tool to call. If we lack it, a short one, for which the error finds the nearest."""
    if written in tools:
        return written
    whole = words(written.removeprefix("mcp:"))
    short = whole.removesuffix("_tool") or "llm"
    known = {words(name): name for name in tools}
    if found := known.get(whole) or OURS.get(short) or known.get(short):
        return found
    # With its service: the last part alone could be taken for a tool of ours that does something else.
    return words("_".join(written.split(":")[-2:])).removesuffix("_tool") if ":" in written else short


def parameter_for(name: str, free: Collection[str]) -> str | None:
    """The parameter that a name ends in: `$email_subject` is for `subject`."""
    fits = [
        parameter
        for parameter in free
        if any(f"_{words(name)}".endswith(f"_{words(each)}") for each in (parameter, *_SYNONYMS.get(parameter, ())))
    ]
    return max(fits, key=len, default=None)
