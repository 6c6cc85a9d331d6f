"""Moving a run on to a version that a model drafted after a failure."""

from collections.abc import Container, Iterable
from itertools import islice

from django.db import connection, transaction
from django.utils import timezone

from execution import outputs
from execution.changes import lock_run, moving_steps, records
from execution.models import Approval, Run, StepRun
from execution.rules.calls import Result
from execution.rules.records import Changes, Note
from execution.rules.replans import excesses, finished, kept
from plans.errors import BudgetExceeded
from plans.models import PlanVersion
from plans.planning.replanning import replan
from plans.review import add_version, lock_plan
from plans.tools import ToolContext
from plans.tools.registry import tools_for


def replan_run(lease_number: int, reason: str, context: ToolContext) -> Result:
    """On a tool thread: ask the model, then adopt its version, put it to a person, or give up."""
    run = Run.objects.select_related("version").get(pk=context.run_id)
    steps = records(run)
    done = finished(run.version.graph, steps)
    results = {name: outputs.decode(each.stored_output) for name, each in done.items() if each.status == "completed"}
    failures = dict(islice(((key, each.error) for key, each in steps.items() if each.status == "failed"), 20))
    connection.close()
    try:
        spec, fault = replan(run.version.spec, results, failures, reason, context), ""
    except BudgetExceeded:
        raise
    except Exception as error:
        spec, fault = None, str(error)
    with transaction.atomic():
        plan, run = lock_plan(run.plan), lock_run(run.pk)
        if run.lease_number != lease_number or not run.worker or run.request == "cancel" or context.cancelled.is_set():
            return Result("done")
        with moving_steps(run) as changes:
            if spec is None:
                give_up(run, f"{reason} Replanning failed: {fault}", changes)
            else:
                run.replans += 1
                origin, cap = PlanVersion.Origin.REPLANNED, run.version.cost_cap
                _propose(run, add_version(plan, spec, origin=origin, note=reason, cost_cap=cap), changes)
    return Result("done")


def accept(run: Run, approval: Approval, changes: Changes) -> None:
    """A person has approved the proposed version, for this run."""
    version = PlanVersion.objects.get(pk=approval.serializable_value("proposed"))
    _adopt(run, version, changes)
    run.approved_version = None


def give_up(run: Run, why: str, changes: Changes) -> None:
    """No replan is coming. A run with a failure fails; a sound one that someone asked to replan pauses."""
    graph = run.version.graph
    failed = run.step_runs.filter(
        status="failed", key__in=[s.id for s in graph.spec.steps if s.on_failure != "continue"]
    )
    run.replan_reason = ""
    run.request, run.error = ("fail", why) if failed.exists() else ("pause", "")
    changes.note("replan.failed", why)


def _propose(run: Run, version: PlanVersion, changes: Changes) -> None:
    approved = run.approved_version or run.version
    done = kept(run.version.graph, version.graph, records(run))
    beyond = list(islice(excesses(approved.graph, version.graph, done, tools_for(run.namespace), run.inputs), 10))
    if not beyond:
        _adopt(run, version, changes)
        run.approved_version = approved
        return
    reason = f"{version.note} The new version needs approval: {'; '.join(beyond)}."
    args = {"from_version": run.version.number, "to_version": version.number, "spec": version.spec}
    approval = run.approvals.create(namespace=run.namespace, kind="replan", reason=reason, args=args, proposed=version)
    run.replan_reason = run.replan_reason or version.note  # Nothing else starts meanwhile.
    changes.note("approval.requested", reason, approval=str(approval.pk), kind=approval.kind)


def _adopt(run: Run, version: PlanVersion, changes: Changes) -> None:
    old, new = run.version.graph, version.graph
    done = kept(old, new, records(run))
    # A loop or a group that is unchanged, and fed as before, keeps the parts of it that completed.
    resumed = {
        step.id
        for step in new.spec.steps
        if old.steps.get(step.id) == step and step.id not in done and done.issuperset(new.needs[step.id])
    }
    rows = run.step_runs.exclude(status="replaced")
    gone = [row for row in rows if row.top not in done and not (row.top in resumed and row.status == "completed")]
    replace(run, gone, changes)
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
    run.approvals.filter(step_id__in=[row.key for row in rows]).close()
    run.approvals.filter(kind="budget").close()


def set_aside(run: Run, rows: Iterable[StepRun], tops: Container[str]) -> None:
    """Free the keys of replaced rows whose top-level step will run again: `fetch` becomes `fetch~12`."""
    moved = [row for row in rows if row.top in tops and "~" not in row.key]
    for row in moved:
        row.key += f"~{run.last_seq}"
    StepRun.objects.bulk_update(moved, ["key"], batch_size=200)
