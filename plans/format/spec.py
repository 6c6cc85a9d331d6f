"""The shape of a plan."""

from collections.abc import Iterator, Sequence
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, JsonValue, ValidationError

from plans.format import limits
from plans.format.problems import FormatError, Problem, suggestion

NAME = r"^[A-Za-z0-9_]+$"
Expression = Annotated[str, BeforeValidator(lambda value: str(value) if isinstance(value, bool) else value)]
Names = Annotated[list[str], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)]


class Shape(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)

    def as_dict(self) -> dict[str, Any]:
        """The stored form: only what the author set."""
        return self.model_dump(mode="json", exclude_unset=True)


class StepSpec(Shape):
    id: str = Field(pattern=NAME, max_length=64)
    description: str = ""
    tool: str | None = None
    args: dict[str, JsonValue] = {}
    needs: Names = []
    trigger: Literal["success", "failure", "always"] = "success"
    when: Expression | None = None
    for_each: str | list[JsonValue] | None = None
    steps: list[StepSpec] | None = None
    output: JsonValue = None
    until: Expression | None = None
    max_iterations: int | None = Field(None, ge=1, le=limits.LOOP_ITEMS)
    retries: int = Field(0, ge=0, le=100)
    timeout: float | None = Field(None, gt=0, le=7 * 24 * 3600)
    approval: bool = False
    on_failure: Literal["fail", "continue", "replan"] = "fail"


class PlanSpec(Shape):
    goal: str = Field(min_length=1, pattern=r"\S")
    inputs: dict[Annotated[str, Field(pattern=NAME)], dict[str, JsonValue]] = {}
    steps: list[StepSpec]
    output: JsonValue = None
    max_parallel: int = Field(32, ge=1, le=limits.PARALLEL)
    max_replans: int = Field(3, ge=0, le=20)
    max_cost: float | None = Field(None, ge=0, le=1e9)

    @property
    def input_defaults(self) -> dict[str, Any]:
        return {name: schema["default"] for name, schema in self.inputs.items() if "default" in schema}


def walk(steps: Sequence[StepSpec]) -> Iterator[StepSpec]:
    """Every step, those inside groups too, in file order."""
    for step in steps:
        yield step
        if step.steps:
            yield from walk(step.steps)


def every_step(steps: Any) -> Iterator[dict[str, Any]]:
    """Every step of plain data that may not be a valid plan."""
    for step in steps if isinstance(steps, list) else ():
        if isinstance(step, dict):
            yield step
            yield from every_step(step.get("steps"))


def parse(data: Any) -> PlanSpec:
    """Check the shape and the size limits; raise `FormatError` with every fault located."""
    if not isinstance(data, dict):
        raise FormatError(Problem("A plan is a mapping with a goal and steps."))
    _check_size(data.get("steps"))
    try:
        return PlanSpec.model_validate(data)
    except ValidationError as error:
        raise FormatError(*(_locate(data, fault) for fault in error.errors()[:100])) from None


def _check_size(steps: Any) -> None:
    level, count, depth = steps if isinstance(steps, list) else [], 0, 0
    while level:
        count, depth = count + len(level), depth + 1
        if count > limits.STEPS:
            raise FormatError(Problem(f"A plan holds at most {limits.STEPS:,} steps.", field="steps"))
        if depth > limits.NESTING:
            raise FormatError(Problem(f"Steps nest at most {limits.NESTING} deep.", field="steps"))
        groups = [step["steps"] for step in level if isinstance(step, dict) and isinstance(step.get("steps"), list)]
        level = [step for group in groups for step in group]


def _locate(data: Any, fault: Any) -> Problem:
    place, step = list(fault["loc"]), None
    while len(place) > 1 and place[0] == "steps" and isinstance(place[1], int):
        data = data["steps"][place[1]]
        step = str(data["id"]) if isinstance(data, dict) and data.get("id") else f"#{place[1] + 1}"
        place = place[2:]
    field = ".".join(map(str, place[:2] if place[:1] in (["args"], ["inputs"]) else place[:1])) or None
    if fault["type"] == "extra_forbidden":
        message = "There is no such field." + suggestion(str(field), (StepSpec if step else PlanSpec).model_fields)
    elif fault["type"] == "string_pattern_mismatch":
        message = "The goal is empty." if field == "goal" else "Use only letters, digits and underscores."
    else:
        message = f"{fault['msg']}."
    return Problem(message, step, field)
