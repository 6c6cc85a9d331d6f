"""LTP, the Lean Task Protocol, compiled to our plan format."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from plans.format.loading import decode
from plans.format.problems import FormatError, Problem
from plans.format.tooling import ToolSpec
from plans.importers.ltp.checks import faults_of
from plans.importers.ltp.compiler import compile_program
from plans.importers.ltp.parsing import parse
from plans.importers.ltp.program import Statement
from plans.importers.recognition import unfenced
from plans.importers.source import Source

_GOAL = re.compile(r"^[ \t]*+#[ \t]*+goal[ \t]*+:[ \t]*+(\S.*)", re.IGNORECASE | re.MULTILINE)


def read(text: str, tools: Mapping[str, ToolSpec]) -> Source:
    statements = parse(text)
    if faults := faults_of(statements):
        raise FormatError(*faults)
    compiled, lines = compile_program(statements, tools)
    return Source.compiled({"goal": _goal(text, statements)} | compiled, "ltp", lines, tools)


def describe(source: str | bytes, tools: Mapping[str, ToolSpec] | None = None) -> dict[str, Any]:
    """A dry run: a program's statements and errors, with nothing saved or run.

    With `tools` its calls are checked too, and `spec` is the plan that it compiles to.
    """
    raw, statements, spec = "", [], None
    problems: Sequence[Problem]
    try:
        raw = decode(source)
        statements = parse(text := unfenced(raw))
        problems = faults_of(statements)
        if tools is not None and not problems:
            compiled = read(text, tools)
            spec, problems = compiled.spec, compiled.problems
    except FormatError as error:
        problems = error.problems
    return {
        "valid": not problems,
        "errors": [problem.as_dict() for problem in problems],
        "step_count": len(statements),
        "steps": [
            {"id": each.id, "tool": each.action, "output_var": each.output and f"${each.output}", "line": each.line}
            for each in statements
        ],
        "variables": list(dict.fromkeys(f"${each.output}" for each in statements if each.output)),
        "raw": raw,
        "spec": spec,
    }


def _goal(text: str, statements: Sequence[Statement]) -> str:
    if stated := _GOAL.search(text):
        return stated[1].strip()
    calls = list(dict.fromkeys(each.action for each in statements if not each.steers)) or [statements[0].action]
    return f"LTP program: {', '.join(calls[:5])}{'…' if calls[5:] else ''}"
