"""A Portia plan file, in each of its spellings. Fields that only Portia's runtime uses are passed over."""

from typing import Annotated, Any

from pydantic import AliasChoices, AliasPath, BaseModel, BeforeValidator, Field, JsonValue, ValidationError

from plans.format import limits
from plans.format.loading import Document
from plans.format.problems import FormatError, Problem
from plans.format.validation import MOST_PROBLEMS

Name = Annotated[str, BeforeValidator(lambda name: name.strip().removeprefix("$") if isinstance(name, str) else name)]
_OrNone = BeforeValidator(lambda value: [] if value is None else value)


class Variable(BaseModel):
    name: Name
    value: JsonValue = None
    description: str | None = None


class Step(BaseModel):
    task: str = Field(pattern=r"\S")
    inputs: Annotated[list[Variable], _OrNone] = []
    tool_id: str | None = None
    tool_name: str | None = None
    output: Name | None = None
    condition: str | None = None


class Plan(BaseModel):
    query: str | None = Field(None, validation_alias=AliasChoices("query", AliasPath("plan_context", "query")))
    steps: list[Step] = Field(min_length=1, max_length=limits.STEPS)
    plan_inputs: Annotated[list[Variable], _OrNone] = []


def is_portia(data: Any) -> bool:
    if not isinstance(data, dict) or "goal" in data or not isinstance(steps := data.get("steps"), list):
        return False
    return "plan_context" in data or any(isinstance(step, dict) and "task" in step for step in steps)


def parse(document: Document) -> Plan:
    if not isinstance(document.data, dict):
        raise FormatError(Problem("A Portia plan is an object with steps.", line=document.line([])))
    try:
        return Plan.model_validate(document.data)
    except ValidationError as error:
        problems = (
            Problem(f"{fault['msg']}.", field=".".join(map(str, fault["loc"])), line=document.line(fault["loc"]))
            for fault in error.errors()[:MOST_PROBLEMS]
        )
        raise FormatError(*problems) from None
