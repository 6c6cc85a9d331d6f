"""What every importer yields."""

from dataclasses import dataclass
from typing import Any

from plans.format.problems import Problem


@dataclass
class Source:
    spec: dict[str, Any]
    format: str
    #: The line of the text that each step comes from, by the step's id.
    lines: dict[str, int]
    #: Everything that stops the plan from running, with lines.
    problems: list[Problem]
