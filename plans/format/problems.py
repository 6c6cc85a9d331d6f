"""Located errors."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from difflib import get_close_matches
from typing import Any


@dataclass(frozen=True)
class Problem:
    message: str
    step: str | None = None
    field: str | None = None
    line: int | None = None
    column: int | None = None

    def as_dict(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if value is not None}

    def __str__(self) -> str:
        places = [self.line and f"line {self.line}", self.step and f"step {self.step}", self.field]
        where = ", ".join(place for place in places if place)
        return f"{where}: {self.message}" if where else self.message


class FormatError(Exception):
    """Text or data that is not a plan."""

    def __init__(self, *problems: Problem) -> None:
        super().__init__("\n".join(map(str, problems)))
        self.problems = list(problems)


def suggestion(name: str, known: Iterable[str]) -> str:
    """Offer the nearest known names, as a sentence to append to a message."""
    near = get_close_matches(name, list(known), n=3, cutoff=0.5)
    return f" Did you mean {' or '.join(near)}?" if near else ""
