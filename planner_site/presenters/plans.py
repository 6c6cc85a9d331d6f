"""Plans and their versions."""

from typing import Any

from typing_extensions import TypedDict

from planner_site.presenters.values import ProblemData, Time, link
from plans.models import Plan


class PlanData(TypedDict):
    id: str
    namespace: str
    goal: str
    status: str
    version: int
    spec: dict[str, Any] | None
    errors: list[ProblemData]
    created_at: Time
    url: str


def present_plan(plan: Plan) -> PlanData:
    current = plan.current
    return {
        "id": str(plan.pk),
        "namespace": plan.namespace.name,
        "goal": plan.goal,
        "status": plan.status,
        "version": current.number if current else 0,
        "spec": current.spec if current else None,
        "errors": [*([ProblemData(message=plan.error)] if plan.error else []), *(current.errors if current else [])],
        "created_at": plan.created_at.isoformat(),
        "url": link(plan.get_absolute_url()),
    }
