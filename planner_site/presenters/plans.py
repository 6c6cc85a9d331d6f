"""Plans and their versions."""

from collections.abc import Callable, Sequence
from typing import Any, TypedDict

from django.db.models import Count, OuterRef, QuerySet, Subquery

from execution.models import Run, StepRun
from planner_site.presenters.runs import RUNS, RunData, RunSummary, present_run, summarise_run
from planner_site.presenters.values import ProblemData, Time, link, present_problems, when
from plans.errors import Conflict
from plans.format.diff import ABSENT, Change, diff
from plans.format.problems import Problem
from plans.models import Drafting, Plan, PlanVersion


class PlanData(TypedDict):
    id: str
    namespace: str
    goal: str
    status: str
    version: int
    spec: dict[str, Any] | None
    errors: list[ProblemData]
    question: str | None
    created_at: Time
    url: str


class StepOutline(TypedDict):
    id: str
    tool: str | None
    description: str


class PlanReport(PlanData):
    steps: list[StepOutline]
    latest_run: RunData | None


class PlanSummary(TypedDict):
    id: str
    namespace: str
    goal: str
    status: str
    version: int
    steps: int
    run_id: str | None
    run_status: str | None
    progress: float
    created_at: Time
    url: str


class VersionSummary(TypedDict):
    version: int
    origin: str
    note: str
    step_count: int
    created_by: str | None
    created_at: Time
    approved_by: str | None
    approved_at: Time | None
    waivers: list[str]
    cap: float | None


class VersionData(VersionSummary):
    spec: dict[str, Any]
    errors: list[ProblemData]
    source: str | None
    source_format: str | None


class ChangeData(TypedDict, total=False):
    """`before` or `after` is left out where the field wasn't there."""

    field: str
    before: Any
    after: Any


class StepChangeData(TypedDict):
    id: str
    kind: str
    changes: list[ChangeData]


class DiffData(TypedDict):
    before: int
    after: int
    plan: list[ChangeData]
    steps: list[StepChangeData]
    reordered: bool


class Cancelled(TypedDict):
    id: str
    status: str
    runs: list[RunSummary]


class Validity(TypedDict):
    valid: bool
    issues: list[ProblemData]


STATUSES = list(dict.fromkeys([*Plan.Status.values, *Run.Status.values]))
PLANS = Plan.objects.select_related("namespace", "current")
#: A rehearsal or a single step says nothing of whether the plan's work was done.
_FULL_RUNS = RUNS.filter(rehearsal=False, only_step="").order_by("-created_at")


def latest_run(plan: Plan) -> Run | None:
    return _FULL_RUNS.filter(plan=plan).first()


def run_of(subject: Plan | Run) -> Run:
    """The run itself, or a plan's latest."""
    if run := latest_run(subject) if isinstance(subject, Plan) else subject:
        return run
    raise Conflict("This plan hasn't run yet.")


def present_plan(plan: Plan) -> PlanData:
    current = plan.current
    return {
        "id": str(plan.pk),
        "namespace": plan.namespace.name,
        "goal": plan.goal,
        "status": str(plan.status),
        "version": current.number if current else 0,
        "spec": current.spec if current else None,
        "errors": [*([ProblemData(message=plan.error)] if plan.error else []), *(current.errors if current else [])],
        "question": _open_question(plan),
        "created_at": plan.created_at.isoformat(),
        "url": link(plan.get_absolute_url()),
    }


def _open_question(plan: Plan) -> str | None:
    asked = Drafting.objects.filter(plan=plan).values_list("question", flat=True).first() if plan.error else None
    return asked or None


def report_plan(plan: Plan, present: Callable[[Run], RunData] = present_run) -> PlanReport:
    steps = plan.current.steps.order_by("pk").values_list("name", "tool", "description") if plan.current else []
    run = latest_run(plan)
    return {
        **present_plan(plan),
        "steps": [{"id": name, "tool": tool or None, "description": about} for name, tool, about in steps],
        "latest_run": present(run) if run else None,
    }


def for_listing(plans: QuerySet[Plan], status: str | None = None) -> QuerySet[Plan]:
    """Plans as `summarise_plans` takes them, newest first. `status` is the plan's own or that of its latest run."""
    latest = _FULL_RUNS.filter(plan=OuterRef("pk"))
    plans = plans.defer("context", "current__spec", "current__source", "current__source_lines", "current__errors")
    rows = plans.annotate(run_id=Subquery(latest.values("pk")[:1]), run_status=Subquery(latest.values("status")[:1]))
    if status:
        own = rows.filter(status=status) if status in Plan.Status.values else rows.none()
        rows = own | rows.filter(run_status=status) if status in Run.Status.values else own
    return rows.order_by("-created_at")


def summarise_plans(plans: Sequence[Any]) -> list[PlanSummary]:
    unfinished = [plan.run_id for plan in plans if plan.run_id and plan.run_status != Run.Status.COMPLETED]
    finished_steps = StepRun.objects.filter(run_id__in=unfinished, status=StepRun.Status.COMPLETED)
    done = dict(finished_steps.values_list("run_id").annotate(Count("step", distinct=True)))
    summaries: list[PlanSummary] = []
    for plan in plans:
        steps = plan.current.step_count if plan.current else 0
        progress = 1 if plan.run_status == Run.Status.COMPLETED else min(done.get(plan.run_id, 0) / (steps or 1), 0.99)
        summaries.append(
            {
                "id": str(plan.pk),
                "namespace": plan.namespace.name,
                "goal": plan.goal,
                "status": plan.status,
                "version": plan.current.number if plan.current else 0,
                "steps": steps,
                "run_id": plan.run_id and str(plan.run_id),
                "run_status": plan.run_status,
                "progress": round(progress, 3),
                "created_at": plan.created_at.isoformat(),
                "url": link(plan.get_absolute_url()),
            }
        )
    return summaries


def summarise_version(version: PlanVersion) -> VersionSummary:
    return {
        "version": version.number,
        "origin": version.origin,
        "note": version.note,
        "step_count": version.step_count,
        "created_by": version.created_by.username if version.created_by else None,
        "created_at": version.created_at.isoformat(),
        "approved_by": version.approved_by.username if version.approved_by else None,
        "approved_at": when(version.approved_at),
        "waivers": version.waivers,
        "cap": None if version.cost_cap is None else float(version.cost_cap),
    }


def present_version(version: PlanVersion) -> VersionData:
    return {
        **summarise_version(version),
        "spec": version.spec,
        "errors": version.errors,
        "source": version.source or None,
        "source_format": version.source_format or None,
    }


def present_diff(before: PlanVersion, after: PlanVersion) -> DiffData:
    def changes(found: list[Change]) -> list[Any]:
        return [{name: value for name, value in vars(change).items() if value is not ABSENT} for change in found]

    found = diff(before.spec, after.spec)
    return {
        "before": before.number,
        "after": after.number,
        "plan": changes(found.plan),
        "steps": [{"id": step.id, "kind": step.kind, "changes": changes(step.changes)} for step in found.steps],
        "reordered": found.reordered,
    }


def present_cancelled(subject: Plan | Run, runs: Sequence[Run]) -> Cancelled:
    """`cancelling` means that steps in flight have yet to end."""
    status = "cancelled" if all(run.status in Run.ENDED for run in runs) else "cancelling"
    return {"id": str(subject.pk), "status": status if runs else subject.status, "runs": [*map(summarise_run, runs)]}


def present_validity(problems: Sequence[Problem]) -> Validity:
    return {"valid": not problems, "issues": present_problems(problems)}
