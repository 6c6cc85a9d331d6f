"""What can be said of a plan before it runs."""

from typing import Any, TypedDict, cast

from planner_site.presenters.plans import PlanData, present_plan
from plans.errors import Conflict
from plans.estimates import estimate
from plans.format.analysis import analyse
from plans.format.footprint import footprint
from plans.format.mermaid import mermaid
from plans.models import Plan, PlanVersion
from plans.review import version_of
from plans.tools.registry import tools_for


class Figures(TypedDict):
    tokens: int
    cost: float
    seconds: float


class StepEstimateData(TypedDict):
    id: str
    tool: str
    measured: bool
    likely: Figures
    worst: Figures


class EstimateData(TypedDict):
    """The `estimated_` figures are the likely ones. If it isn't `priced`, costs read 0."""

    plan_id: str
    estimated_tokens: int
    estimated_cost_usd: float
    likely: Figures
    worst: Figures
    breakdown: list[StepEstimateData]
    answer: StepEstimateData | None
    cap: float
    suggested_cap: float | None
    capped: bool
    model: str
    priced: bool
    runs: int


class StepEffects(TypedDict):
    id: str
    effect: str
    reaches: list[str]
    untrusted_args: list[str]
    gate: str | None


class BottleneckData(TypedDict):
    step: str
    reason: str


class AnalysisData(TypedDict):
    parallel_groups: list[list[str]]
    critical_path: list[str]
    bottlenecks: list[BottleneckData]
    duplicates: list[list[str]]
    seconds: float
    serial_seconds: float
    effects: list[StepEffects]


class Optimised(AnalysisData):
    changed: bool
    plan: PlanData


def present_estimate(plan: Plan) -> EstimateData:
    found = estimate(_sound(plan)).as_dict()
    likely = {"estimated_tokens": found["likely"]["tokens"], "estimated_cost_usd": found["likely"]["cost"]}
    found["breakdown"] = found.pop("steps")
    return cast(EstimateData, {"plan_id": str(plan.pk), **likely, **found})


def present_effects(plan: Plan) -> list[StepEffects]:
    if plan.current is None or plan.current.errors:
        return []
    return [
        {
            "id": name,
            "effect": step.effect.value,
            "reaches": sorted(f"{each.kind} {each.name}" for each in step.reach),
            "untrusted_args": step.untrusted_args,
            "gate": step.gate,
        }
        for name, step in footprint(plan.current.graph, tools_for(plan.namespace)).items()
    ]


def present_analysis(plan: Plan) -> AnalysisData:
    version = _sound(plan)
    found: Any = analyse(version.graph, estimate(version).seconds).as_dict()
    return {"parallel_groups": found.pop("groups"), "effects": present_effects(plan)} | found


def present_optimised(before: Plan, after: Plan) -> Optimised:
    return {"changed": before.current_id != after.current_id, "plan": present_plan(after), **present_analysis(after)}


def present_diagram(plan: Plan, number: int | None = None) -> str:
    return mermaid(_sound(plan, number).graph)


def _sound(plan: Plan, number: int | None = None) -> PlanVersion:
    if (version := version_of(plan, number)).errors:
        raise Conflict(f"The plan has errors; mend them first. {version.errors[0]['message']}")
    return version
