"""Runs, their steps and events, and what they wait for."""

from typing import Any, TypedDict, cast

from execution.models import Approval, Run, StepRun
from planner_site.presenters.values import Time, link, when
from plans.format.previews import preview
from plans.models import Event


class StepData(TypedDict):
    id: str
    tool: str | None
    status: str
    args: dict[str, Any] | None
    output: Any
    error: str | None
    attempts: int
    cost: float
    tokens: int
    started_at: Time | None
    finished_at: Time | None


class ApprovalData(TypedDict):
    id: str
    kind: str
    run_id: str
    step_id: str | None
    tool: str | None
    reason: str
    args: dict[str, Any]
    schema: Any
    proposed_version: int | None
    decisions: list[str]
    decision: str | None
    value: Any
    comment: str
    decided_by: str | None
    decided_at: Time | None
    created_at: Time
    expires_at: Time | None
    url: str


class RunSummary(TypedDict):
    id: str
    plan_id: str
    status: str
    error: str | None
    rehearsal: bool
    cost: float
    tokens: int
    created_at: Time
    started_at: Time | None
    finished_at: Time | None
    url: str


class RunData(RunSummary):
    version: int
    inputs: dict[str, Any]
    output: Any
    answer: str | None
    last_seq: int
    #: Steps are left out, or values cut short.
    abridged: bool
    steps: list[StepData]
    approvals: list[ApprovalData]


class StepResult(TypedDict):
    success: bool
    status: str
    output: Any
    error: str | None
    duration_ms: float
    tokens_used: int
    cost: float
    run_id: str
    approvals: list[ApprovalData]


class EventData(TypedDict):
    seq: int
    type: str
    plan_id: str | None
    run_id: str | None
    step_id: str | None
    actor: str | None
    message: str
    data: dict[str, Any]
    timestamp: Time


BRIEF_STEPS, BRIEF_CHARACTERS = 100, 50_000
_UNEVENTFUL = ("completed", "skipped", "pending")
RUNS = Run.objects.select_related("version")
APPROVALS = Approval.objects.select_related("decided_by", "proposed").defer("proposed__spec", "proposed__source")


def summarise_run(run: Run) -> RunSummary:
    return {
        "id": str(run.pk),
        "plan_id": str(run.plan_id),
        "status": str(run.status),
        "error": run.error or None,
        "rehearsal": run.rehearsal,
        "cost": float(run.cost),
        "tokens": run.tokens,
        "created_at": run.created_at.isoformat(),
        "started_at": when(run.started_at),
        "finished_at": when(run.finished_at),
        "url": link(run.get_absolute_url()),
    }


def present_run(run: Run, steps: bool = True) -> RunData:
    return {
        **summarise_run(run),
        "version": run.version.number,
        "inputs": run.inputs,
        "output": run.output,
        "answer": run.answer or None,
        "last_seq": run.last_seq,
        "abridged": not steps,
        "steps": [present_step(step) for step in run.steps()] if steps else [],
        "approvals": _open_approvals(run),
    }


def present_run_briefly(run: Run) -> RunData:
    """A run that fits in an agent's context. Of too many steps, those that went wrong or wait are kept first."""
    rows = run.steps(only=["run", "key", "status"])
    kept = set(sorted(range(len(rows)), key=lambda place: rows[place].status in _UNEVENTFUL)[:BRIEF_STEPS])
    chosen = [row for place, row in enumerate(rows) if place in kept]
    loaded = StepRun.objects.in_bulk([row.pk for row in chosen if row.pk])
    whole: Any = present_run(run, steps=False) | {"steps": [present_step(loaded.get(row.pk, row)) for row in chosen]}
    room = BRIEF_CHARACTERS // max(len(chosen), 1) // 2
    cut = {name: preview(whole[name], BRIEF_CHARACTERS) for name in ("inputs", "output")}
    cut["steps"] = [step | {name: preview(step[name], room) for name in ("args", "output")} for step in whole["steps"]]
    return whole | cut | {"abridged": len(chosen) < len(rows) or any(whole[name] != cut[name] for name in cut)}


def present_step(step: StepRun) -> StepData:
    return {
        "id": step.key,
        "tool": step.tool or None,
        "status": str(step.status),
        "args": step.args,
        "output": step.output,
        "error": step.error or None,
        "attempts": step.attempts,
        "cost": float(step.cost),
        "tokens": step.tokens,
        "started_at": when(step.started_at),
        "finished_at": when(step.finished_at),
    }


def steps_executed(run: Run) -> int:
    """How many tool calls completed. A loop counts by its items, and a group by its steps."""
    return run.step_runs.filter(status=StepRun.Status.COMPLETED, attempts__gt=0).count()


def present_single_step(run: Run) -> StepResult:
    """The outcome of a run of one step."""
    step = run.step_runs.filter(key=run.only_step).first() or StepRun()
    return {
        "success": step.status == StepRun.Status.COMPLETED,
        "status": str(step.status),
        "output": step.output,
        "error": step.error or run.error or None,
        "duration_ms": round((step.seconds or 0) * 1000, 1),
        "tokens_used": run.tokens,
        "cost": float(run.cost),
        "run_id": str(run.pk),
        "approvals": _open_approvals(run),
    }


def present_approval(approval: Approval) -> ApprovalData:
    return {
        "id": str(approval.pk),
        "kind": str(approval.kind),
        "run_id": str(approval.run_id),
        "step_id": approval.step_id or None,
        "tool": approval.tool or None,
        "reason": approval.reason,
        "args": approval.args,
        "schema": approval.schema,
        "proposed_version": approval.proposed.number if approval.proposed else None,
        "decisions": list(approval.decisions),
        "decision": approval.decision or None,
        "value": approval.value,
        "comment": approval.comment,
        "decided_by": approval.decided_by.username if approval.decided_by else None,
        "decided_at": when(approval.decided_at),
        "created_at": approval.created_at.isoformat(),
        "expires_at": when(approval.expires_at),
        "url": link(approval.get_absolute_url()),
    }


def present_event(event: Event) -> EventData:
    return cast(EventData, event.as_dict())


def _open_approvals(run: Run) -> list[ApprovalData]:
    if run.status in Run.ENDED:
        return []
    return [present_approval(each) for each in APPROVALS.filter(run=run, decided_at=None).order_by("created_at")]
