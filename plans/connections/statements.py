"""SQL whose references are parameters, never pasted text."""

import json
import re
from collections.abc import Sequence
from typing import Any

import sqlparse

from plans.format.references import Bound, as_text
from plans.tools import ToolError

_SLOT = re.compile(r"__ref(\d+)__")
# What is never closed runs to the end, or each later opening would search all the rest again.
_QUOTED = re.compile(
    r"""(?P<escaped>\b[Ee]'(?:[^'\\]|\\.|'')*')|(?P<string>'(?:[^']|'')*')|(?P<comment>--[^\n]*|/\*.*?(?:\*/|\Z))"""
    r"""|"(?:[^"]|"")*"|`[^`]*`|(?<![\w$])(?P<tag>\$(?:[A-Za-z_]\w*)?\$).*?(?:(?P=tag)|\Z)""",
    re.DOTALL,
)
_MEMBERS = r"(?P<negated>\bNOT\s+)?\bIN\s*(?P<open>\(\s*)?__ref(?P<members>\d+)__(?(open)\s*\))"
_TOKEN = re.compile(rf"{_QUOTED.pattern}|{_MEMBERS}|__ref(?P<slot>\d+)__", re.DOTALL | re.IGNORECASE)
_REFERENCE = re.compile(r"\{\{.*?(\}\}|$)", re.MULTILINE)
_READS = ("SELECT", "WITH", "VALUES", "TABLE", "SHOW", "EXPLAIN")
_WRITES = {"INSERT", "UPDATE", "DELETE", "MERGE", "INTO", "CREATE"}
_TRANSACTIONS = ("BEGIN", "START", "COMMIT", "END", "ROLLBACK", "ABORT")

type Statement = tuple[str, list[Any]]


def only_reads(query: str) -> bool:
    """Whether a query looks like one read. Such a query then gets a connection that can't write."""
    text = " ? ".join(query.parts) if isinstance(query, Bound) else query
    # Bound or not: an agent's query is gated as plain text and run bound, and both must get the same verdict.
    text = _REFERENCE.sub(lambda found: "?" if found[1] else found[0], text)
    bare = _QUOTED.sub(" ", text).strip().rstrip("; \n\t")
    words = re.findall(r"\w+", bare.upper())
    return bool(words) and words[0] in _READS and _WRITES.isdisjoint(words) and ";" not in bare


def statements(query: Bound, mark: str) -> list[Statement]:
    """Each statement with its parameters, which are written as `mark` and a number from 1."""
    if any(_SLOT.search(part) for part in query.parts):
        raise ToolError("Names like __ref0__ are reserved.", permanent=True)
    text = "".join(f"{part}__ref{index}__" for index, part in enumerate(query.parts[:-1])) + query.parts[-1]
    found = []
    for each in sqlparse.split(text) if ";" in text else [text]:
        if not (first := re.search(r"\w+", _QUOTED.sub(" ", each))):
            continue
        if _SLOT.fullmatch(first[0]):
            raise ToolError("A reference is a value, and can't be the SQL itself. Write the SQL out.", permanent=True)
        if first[0].upper() in _TRANSACTIONS:
            raise ToolError(f"Leave out {first[0]}: a step is one transaction already.", permanent=True)
        found.append(_parameterised(each, query.values, mark))
    if not found:
        raise ToolError("The query is empty.", permanent=True)
    return found


def _parameterised(text: str, values: Sequence[Any], mark: str) -> Statement:
    parameters: list[Any] = []

    def add(value: Any) -> str:
        parameters.append(json.dumps(value) if isinstance(value, dict | list) else value)
        return f"{mark}{len(parameters)}"

    def replace(token: re.Match[str]) -> str:
        if token["slot"]:
            return add(values[int(token["slot"])])
        if token["members"]:
            members, negated = values[int(token["members"])], token["negated"] or ""
            if members == [] and mark == "$":  # PostgreSQL has no empty list.
                return "<> ALL ('{}')" if negated else "= ANY ('{}')"
            return f"{negated}IN ({', '.join(map(add, members if isinstance(members, list) else [members]))})"
        if token["comment"] or not _SLOT.search(token[0]):
            return token[0]
        if not token["string"]:
            raise ToolError("A reference is a value: it can't be part of a name or of code.", permanent=True)
        pieces = _SLOT.split(token[0][1:-1])  # Inside quotes a reference reads as its text: LIKE '%{{ name }}%'.
        joined = [add(as_text(values[int(p)])) if odd % 2 else f"'{p}'" for odd, p in enumerate(pieces) if p]
        return f"({' || '.join(joined)})"

    return _TOKEN.sub(replace, text), parameters
