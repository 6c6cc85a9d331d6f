"""Running a run again."""

from django.db import transaction

from execution.changes import lock_run, moving_steps, records
from execution.models import Run, StepRun
from execution.repeats import Unconfirmed, require_rest, writes_made
from execution.rules.records import Mark, top_of
from execution.rules.replans import finished
from execution.runs import create_run, reuse
from plans.access import Actor
from plans.errors import Conflict, Invalid
from plans.format.footprint import footprint
from plans.format.problems import Problem
from plans.format.spec import walk
from plans.models import Plan, PlanVersion, Role
from plans.review import lock_plan
from plans.tools.registry import tools_for


@transaction.atomic
def rerun(run: Run, *, by: Actor, step_id: str | None = None, confirm: bool = False) -> Run:
    """Start a new run that reuses this one's results, except from `step_id` on.

    Without a step it takes up a run that didn't complete where that left off, and repeats a completed one whole.
    """
    by.require(Role.AUTHOR, run.namespace_id)
    plan, run = lock_plan(run.plan), lock_run(run.pk)
    if run.status not in Run.ENDED:
        raise Conflict(f"The run is still {run.status}.")
    reused = _reused(run, step_id)
    if plan.status != Plan.Status.APPROVED or plan.current is None or plan.current.number > run.version.number:
        raise Conflict("The plan has changed since this run. Approve it if need be, and start a new run.")
    if run.version.origin == PlanVersion.Origin.REPLANNED and run.approved_version:
        _refuse_unreviewed_writes(run, reused)
    require_rest(run)
    if not confirm and (writes := repeated_writes(run, step_id)):
        raise Unconfirmed(run, writes)
    fields = {name: getattr(run, name) for name in ("rehearsal", "only_step", "approved_version", "written_version")}
    new = create_run(plan, run.version, by=by, inputs=run.inputs, **fields)
    with moving_steps(new, by=by) as changes:
        reuse(new, run, [step for key, step in records(run).items() if top_of(key) in reused], changes)
    return new


def repeated_writes(run: Run, step_id: str | None = None) -> list[StepRun]:
    """The writes that a re-run from this step would make a second time, or may."""
    reused = _reused(run, step_id)
    return writes_made(run, lambda row: row.top not in reused)


def _reused(run: Run, step_id: str | None) -> set[str]:
    graph = run.version.graph
    top = top_of(step_id or "")
    if step_id and top not in graph.steps:
        raise Invalid(Problem(f"The run has no step {step_id}.", field="step_id"))
    top = [top, *(group.id for group in graph.ancestors(top))][-1] if step_id else ""
    if run.only_step:
        if top not in ("", run.only_step):
            raise Conflict(f"This run was of {run.only_step} alone, and only that can run again.")
        return {step.id for step in graph.spec.steps} - {run.only_step}
    if not step_id and run.status == Run.Status.COMPLETED:
        return set()
    steps = records(run, key__in=[step.id for step in graph.spec.steps])
    # Steps that were only passed over by an early finish have yet to be decided.
    undecided = [key for key, step in steps.items() if step.mark in (Mark.FINISH, Mark.ABSENT)]
    return finished(graph, steps).keys() - graph.downstream(*undecided, *([top] if top else []))


def _refuse_unreviewed_writes(run: Run, reused: set[str]) -> None:
    graph = run.version.graph
    prints = footprint(graph, tools_for(run.namespace))
    if any(prints[step.id].writes for step in walk([top for top in graph.spec.steps if top.id not in reused])):
        raise Conflict("Nobody reviewed this replanned version, so its writes can't be repeated. Start a new run.")
