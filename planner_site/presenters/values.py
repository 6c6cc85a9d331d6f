"""Values that many things hold."""

from collections.abc import Iterable
from datetime import datetime
from typing import Annotated, NotRequired, TypedDict, cast

from django.conf import settings
from pydantic import WithJsonSchema

from plans.format.problems import Problem

Time = Annotated[str, WithJsonSchema({"type": "string", "format": "date-time"})]


class ProblemData(TypedDict):
    message: str
    step: NotRequired[str]
    field: NotRequired[str]
    line: NotRequired[int]
    column: NotRequired[int]


class RefusalData(TypedDict):
    errors: list[ProblemData]


def when(moment: datetime | None) -> str | None:
    return moment.isoformat() if moment else None


def link(path: str) -> str:
    return f"{settings.PLANNER_URL}{path}"


def present_problems(problems: Iterable[Problem]) -> list[ProblemData]:
    return [cast(ProblemData, problem.as_dict()) for problem in problems]
