"""Plan files in our own format."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from plans.format.loading import Document
from plans.format.problems import FormatError, Problem
from plans.format.spec import parse
from plans.format.tooling import ToolSpec
from plans.format.validation import check
from plans.importers.source import Source

type Place = tuple[str | int, ...]


def read(document: Document, tools: Mapping[str, ToolSpec], format: str) -> Source:
    places = dict(_places(document.data, ()))

    def located(problem: Problem) -> Problem:
        field = problem.field.split(".", 1) if problem.field else []
        return replace(problem, line=document.line([*places.get(problem.step or "", ()), *field]))

    try:
        parse(document.data)
    except FormatError as error:
        raise FormatError(*map(located, error.problems)) from None
    lines = {name: document.line(place) for name, place in places.items()}
    return Source(document.data, format, lines, [located(each) for each in check(document.data, tools)])


def _places(group: Any, above: Place) -> Iterator[tuple[str, Place]]:
    """Where each step is, under the name that problems call it by."""
    steps = group.get("steps") if isinstance(group, dict) else None
    for number, step in enumerate(steps if isinstance(steps, list) else []):
        place = (*above, "steps", number)
        yield str(step["id"]) if isinstance(step, dict) and step.get("id") else f"#{number + 1}", place
        yield from _places(step, place)
