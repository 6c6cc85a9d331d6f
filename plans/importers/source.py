"""What every importer yields."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

from plans.format.loading import decode
from plans.format.problems import FormatError, Problem
from plans.format.spec import parse
from plans.format.tooling import ToolSpec
from plans.format.validation import check


@dataclass
class Source:
    spec: dict[str, Any]
    format: str
    #: The line of the text that each step comes from, by the step's id.
    lines: dict[str, int]
    #: Everything that stops the plan from running, with lines.
    problems: list[Problem]

    def columns(self, source: str | bytes) -> dict[str, Any]:
        """What a version keeps of the text that it was read from."""
        return {"source": decode(source), "source_format": self.format, "source_lines": self.lines}

    @classmethod
    def compiled(cls, spec: dict[str, Any], format: str, lines: dict[str, int], tools: Mapping[str, ToolSpec]) -> Self:
        """Check a plan that was made from another language, giving each problem its step's line."""

        def located(problems: list[Problem]) -> list[Problem]:
            return [replace(each, line=lines.get(each.step or "", 1)) for each in problems]

        try:
            parse(spec)
        except FormatError as error:
            raise FormatError(*located(error.problems)) from None
        return cls(spec, format, lines, located(check(spec, tools)))
