"""Moving a run on to a version that a model drafted after a failure."""

from collections.abc import Callable, Container, Iterable
from functools import partial
from itertools import islice
from typing import Any

from django.db import connection, transaction
from django.utils import timezone

from execution import outputs
from execution.changes import lock_run, moving_steps, records
from execution.engine.journal import OUTAGE
from execution.models import Approval, Run, StepRun
from execution.repeats import writes_made
from execution.rules.calls import Result
from execution.rules.records import Changes, Mark, Note, Record, around, top_of
from execution.rules.replans import excesses, finished, kept
from plans.errors import BudgetExceeded
from plans.models import Plan, PlanVersion
from plans.planning.replanning import replan
from plans.review import add_version, lock_plan
from plans.tools import ToolContext
from plans.tools.registry import tools_for


def replan_run(lease_number: int, reason: str, context: ToolContext) -> Result:
    """On a tool thread: ask the model, then adopt its version, put it to a person, or give up."""

    def conclude(act: Callable[[Run, Changes], None]) -> None:
        with transaction.atomic():
            lock_plan(Plan(pk=context.plan_id))
            run = lock_run(context.run_id)
            stopped = run.request == "cancel" or context.cancelled.is_set()
            if run.lease_number == lease_number and run.worker and not stopped:
                with moving_steps(run) as changes:
                    act(run, changes)

    try:
        conclude(partial(_propose, _drafted(reason, context), reason))
    except (BudgetExceeded, *OUTAGE):
        raise  # It is tried again once the budget is raised or the database is back.
    except Exception as error:
        conclude(partial(give_up, f"{reason} Replanning failed: {error}"))
    return Result("done")


def _drafted(reason: str, context: ToolContext) -> dict[str, Any]:
    run = Run.objects.select_related("version").get(pk=context.run_id)
    steps = records(run)
    done = finished(run.version.graph, steps)
    results = {name: outputs.decode(each.stored_output) for name, each in done.items() if each.status == "completed"}
    failures = dict(islice(((key, each.error) for key, each in steps.items() if each.status == "failed"), 20))
    connection.close()
    return replan(run.version.spec, results, failures, reason, context)


def accept(run: Run, approval: Approval, changes: Changes) -> None:
    """A person has approved the proposed version, for this run."""
    version = PlanVersion.objects.get(pk=approval.serializable_value("proposed"))
    _adopt(run, version, changes)
    run.approved_version = None


def give_up(why: str, run: Run, changes: Changes) -> None:
    """No replan is coming. A run with a failure fails; a sound one that someone asked to replan pauses."""
    graph = run.version.graph
    failed = run.step_runs.filter(
        status="failed", key__in=[s.id for s in graph.spec.steps if s.on_failure != "continue"]
    )
    run.replan_reason = ""
    run.request, run.error = ("fail", why) if failed.exists() else ("pause", "")
    changes.note("replan.failed", why)


def _propose(spec: dict[str, Any], why: str, run: Run, changes: Changes) -> None:
    origin, cap = PlanVersion.Origin.REPLANNED, run.version.cost_cap
    version = add_version(run.plan, spec, origin=origin, note=why, cost_cap=cap)
    run.replans, run.written_version = run.replans + 1, run.written_version or run.version
    approved = run.approved_version or run.version
    done = kept(run.version.graph, version.graph, records(run))
    beyond = list(islice(excesses(approved.graph, version.graph, done, tools_for(run.namespace), run.inputs), 10))
    if not beyond:
        _adopt(run, version, changes)
        run.approved_version = approved
        return
    reason = f"{version.note} The new version needs approval: {'; '.join(beyond)}."
    gone = {row.key for row in _outdated(run, version)}
    writes = writes_made(run, lambda row: row.key in gone if row.run_id == run.pk else row.top not in done)
    if made := [row.key for row in writes]:
        reason += f" It may repeat writes that were made already: {', '.join(made[:20])}{'…' * (len(made) > 20)}."
    args = {"from_version": run.version.number, "to_version": version.number, "spec": version.spec}
    approval = run.approvals.create(namespace=run.namespace, kind="replan", reason=reason, args=args, proposed=version)
    run.replan_reason = run.replan_reason or version.note  # Nothing else starts meanwhile.
    changes.note("approval.requested", reason, approval=str(approval.pk), kind=approval.kind)


def _outdated(run: Run, version: PlanVersion) -> list[StepRun]:
    """The rows that don't stand under a new version."""
    old, new, steps = run.version.graph, version.graph, records(run)
    done = kept(old, new, steps)
    # A loop or a group that is unchanged, and fed as before, keeps the parts of it that completed.
    resumed = {
        step.id for step in new.spec.steps if old.steps.get(step.id) == step and done.issuperset(new.needs[step.id])
    }
    parts = {key for key, step in steps.items() if step.status == "completed" and top_of(key) in resumed}
    rows = run.step_runs.exclude(status="replaced").defer("stored_output", "args")
    return [row for row in rows if row.top not in done and parts.isdisjoint([row.key, *_wholes(row.key, steps)])]


def _wholes(key: str, steps: dict[str, Record]) -> list[str]:
    """What a step is part of. An agent's turn is not the whole of the call that it asked for."""
    return [each for each in around(key) if each in steps and steps[each].mark != Mark.CALL]


def _adopt(run: Run, version: PlanVersion, changes: Changes) -> None:
    old, new = run.version.graph, version.graph
    replace(run, _outdated(run, version), changes)
    run.approvals.filter(kind="budget").close()
    for step in old.spec.steps:
        if step.id not in new.steps and not run.step_runs.filter(key=step.id).exists():
            run.step_runs.create(key=step.id, step=step.id, tool=step.tool or "", status="replaced")
    set_aside(run, run.step_runs.filter(status="replaced"), new.steps.keys())
    changes.note("replan.completed", version.note, version=version.number, previous=run.version.number)
    run.version, run.replan_reason = version, ""


def replace(run: Run, rows: Iterable[StepRun], changes: Changes) -> None:
    """Mark rows as replaced: they stay in the run's history, and the engine takes no more notice of them."""
    rows = list(rows)
    for row in rows:
        row.status, row.due_at, row.finished_at = "replaced", None, row.finished_at or timezone.now()
        changes.notes.append(Note("step.replaced", row.key, "", {}))
    StepRun.objects.bulk_update(rows, ["status", "due_at", "finished_at"], batch_size=200)
    # One budget approval stands for every step that waits for that budget.
    run.approvals.filter(step_id__in=[row.key for row in rows]).exclude(kind="budget").close()


def set_aside(run: Run, rows: Iterable[StepRun], tops: Container[str]) -> None:
    """Free the keys of replaced rows whose top-level step will run again: `fetch` becomes `fetch~12`."""
    moved = [row for row in rows if row.top in tops and "~" not in row.key]
    for row in moved:
        row.key += f"~{run.last_seq}"
    StepRun.objects.bulk_update(moved, ["key"], batch_size=200)
