"""What a person can do about a run that went wrong: retry or skip a step, replan, or run it again."""

import re

from django.db import transaction
from django.db.models import Q

from execution.changes import lock_run, moving_steps, record, records, wake
from execution.models import Run, StepRun
from execution.replanning import replace, set_aside
from execution.rules.records import Changes, Mark, top_of
from execution.rules.replans import finished
from execution.runs import create_run, reuse
from plans.access import Actor
from plans.errors import Conflict, Invalid
from plans.format.footprint import footprint
from plans.format.problems import Problem
from plans.format.spec import walk
from plans.llm.client import configured
from plans.models import Plan, PlanVersion, Role
from plans.review import authors_of
from plans.tools.registry import tools_for


@transaction.atomic
def retry_step(run: Run, step_id: str, *, by: Actor) -> Run:
    """Try a failed step again, and then what it blocked. Its gate, if it has one, asks again."""
    by.require(Role.AUTHOR, run.namespace_id)
    run, failed = _failed_step(run, step_id)
    inside = [row for row in run.step_runs.filter(status="failed") if step_id in _around(row.key)]
    with moving_steps(run, by=by) as changes:
        again = [failed, *(row for row in inside if _counts(run, row))]
        _reopen(run, again, changes)
        for step in records(run, key__in=[row.key for row in again]).values():
            step.failures, step.approved_digest = 0, ""
            changes.move(step, "pending", f"{by.name} asked for a retry.")
    return run


@transaction.atomic
def skip_step(run: Run, step_id: str, *, by: Actor) -> Run:
    """Go on without a failed step. That changes what was approved, so it takes an approver."""
    by.require_approver(run.namespace, *authors_of(run.approved_version or run.version))
    run, failed = _failed_step(run, step_id)
    with moving_steps(run, by=by) as changes:
        _reopen(run, [failed], changes)
        changes.move(
            records(run, key=step_id)[step_id], "skipped", f"{by.name} skipped it: {failed.error}", mark=Mark.PASSED
        )
    return run


@transaction.atomic
def request_replan(run: Run, *, by: Actor, reason: str = "", step_id: str = "") -> Run:
    """Have the model redraft what is left, once the calls in flight have ended."""
    by.require(Role.AUTHOR, run.namespace_id)
    run = lock_run(run.pk)
    if step_id and not (step_id in run.version.graph.steps or run.step_runs.filter(key=step_id).exists()):
        raise Invalid(Problem(f"The run has no step {step_id}.", field="step_id"))
    obstacles = {
        f"The run is {run.status}; start a new one.": run.status in ("completed", "cancelled"),
        "The run is stopping.": run.request in ("cancel", "fail"),
        "A replan is already under way.": bool(run.replan_reason),
        "A rehearsal or a single step is not replanned.": run.rehearsal or bool(run.only_step),
        f"No replans are left: max_replans is {run.replans}.": run.replans >= run.version.graph.spec.max_replans,
        "First say what became of the unknown write.": run.step_runs.filter(status="unknown").exists(),
        "Replanning needs a model, and none is set up.": not configured(),
    }
    if stated := [message for message, holds in obstacles.items() if holds]:
        raise Conflict(stated[0])
    run.replan_reason = reason.strip() or run.error or f"{by.name} asked for another way to do {step_id or 'the rest'}."
    _revive(run)
    record(run, "replan.requested", run.replan_reason, by=by, step_id=step_id)
    return run


def repeated_writes(run: Run, step_id: str | None = None) -> list[StepRun]:
    """The writes that a re-run from this step would make a second time, or may."""
    reused, tools = _reused(run, step_id), tools_for(run.namespace)
    made = run.step_runs.filter(args__isnull=False, status__in=["completed", "unknown"])
    return [
        row
        for row in made.order_by("pk")
        if row.top not in reused and (row.tool not in tools or tools[row.tool].writes_outside(row.args or {}))
    ]


@transaction.atomic
def rerun(run: Run, *, by: Actor, step_id: str | None = None, confirm: bool = False) -> Run:
    """Start a new run that reuses this one's results, except from `step_id` on.

    Without a step it takes up a run that didn't complete where that left off, and repeats a completed one whole.
    """
    by.require(Role.AUTHOR, run.namespace_id)
    run = lock_run(run.pk)
    if run.status not in Run.ENDED:
        raise Conflict(f"The run is still {run.status}.")
    plan, reused = run.plan, _reused(run, step_id)
    if plan.status != Plan.Status.APPROVED or plan.current is None or plan.current.number > run.version.number:
        raise Conflict("The plan has changed since this run. Approve it if need be, and start a new run.")
    if run.version.origin == PlanVersion.Origin.REPLANNED and run.approved_version:
        _refuse_unreviewed_writes(run, reused)
    if not confirm and (writes := repeated_writes(run, step_id)):
        again = [Problem(f"{row.tool} would write again. Confirm to repeat it.", row.key) for row in writes[:100]]
        raise Conflict(*again)
    fields = {"rehearsal": run.rehearsal, "approved_version": run.approved_version}
    new = create_run(plan, run.version, by=by, inputs=run.inputs, **fields)
    with moving_steps(new, by=by) as changes:
        reuse(new, run, [step for key, step in records(run).items() if top_of(key) in reused], changes)
    return new


def _reused(run: Run, step_id: str | None) -> set[str]:
    graph = run.version.graph
    top = top_of(step_id or "")
    if step_id and top not in graph.steps:
        raise Invalid(Problem(f"The run has no step {step_id}.", field="step_id"))
    if not step_id and run.status == Run.Status.COMPLETED:
        return set()
    top = [top, *(group.id for group in graph.ancestors(top))][-1] if step_id else ""
    steps = records(run, key__in=[step.id for step in graph.spec.steps])
    # Steps that were only passed over, by an early finish or a single-step run, have yet to be decided.
    undecided = [key for key, step in steps.items() if step.mark in (Mark.FINISH, Mark.ABSENT)]
    return finished(graph, steps).keys() - graph.downstream(*undecided, *([top] if top else []))


def _refuse_unreviewed_writes(run: Run, reused: set[str]) -> None:
    graph = run.version.graph
    prints = footprint(graph, tools_for(run.namespace))
    if any(prints[step.id].writes for step in walk([top for top in graph.spec.steps if top.id not in reused])):
        raise Conflict("Nobody reviewed this replanned version, so its writes can't be repeated. Start a new run.")


def _failed_step(run: Run, key: str) -> tuple[Run, StepRun]:
    run = lock_run(run.pk)
    if (row := run.step_runs.filter(key=key).first()) is None:
        raise Invalid(Problem(f"The run has no step {key} that has run.", field="step_id"))
    if run.worker or run.replan_reason or run.status not in ("failed", "waiting", "paused"):
        raise Conflict(f"The run is {run.status}; a step can be retried or skipped once it fails, waits or pauses.")
    if row.status != "failed":
        raise Conflict(Problem(f"It is {row.status}, not failed.", key))
    if not _counts(run, row):
        raise Conflict(Problem("The run has gone on without it, as on_failure says; re-run from it instead.", key))
    if run.step_runs.filter(Q(status="unknown") | Q(mark=Mark.FINISH)).exists():
        raise Conflict("The run has an unknown write or has finished early; decide that, or re-run it instead.")
    return run, row


def _counts(run: Run, row: StepRun) -> bool:
    """Whether a failure reached the run: it and all around it failed, and none of them tolerates that."""
    around = run.step_runs.filter(key__in=[row.key, *_around(row.key)])
    steps = run.version.graph.steps
    return all(each.status != "completed" and steps[each.step].on_failure != "continue" for each in around)


def _around(key: str) -> list[str]:
    """The keys of the groups and loops that a step is part of."""
    return [key[: cut.start()] for cut in re.finditer(r"[.[]", key)]


def _reopen(run: Run, rows: list[StepRun], changes: Changes) -> None:
    """Undo what followed from these failures, rollbacks included, so that the rules decide it afresh."""
    graph, keys = run.version.graph, {row.key for row in rows}
    around = {each for key in keys for each in _around(key)} - keys
    after: set[str] = set()
    for key in keys | around:
        prefix, dot, name = key.rpartition(".")
        if name in graph.steps:
            after |= {prefix + dot + each for each in graph.downstream(name) - {name}}
    later = [
        row for row in run.step_runs.exclude(status="replaced") if not after.isdisjoint([row.key, *_around(row.key)])
    ]
    ran = [row for row in later if row.status not in ("skipped", "cancelled")]
    replace(run, ran, changes)
    set_aside(run, ran, graph.steps)
    run.step_runs.filter(pk__in=[row.pk for row in later if row.status != "replaced"]).delete()
    for step in records(run, key__in=around, status="failed").values():
        changes.move(step, "pending")
    _revive(run)
    changes.note("run.resumed")


def _revive(run: Run) -> None:
    run.step_runs.filter(status="cancelled").delete()
    run.request, run.error, run.finished_at = "", "", None
    wake(run)
