"""Starting, pausing, resuming and cancelling runs."""

from collections.abc import Mapping
from contextlib import nullcontext, suppress
from decimal import Decimal
from typing import Any

from django.db import IntegrityError, transaction
from django.utils import timezone

from execution import outputs
from execution.changes import lock_run, moving_steps, nudge_driver, record, records, wake
from execution.engine import journal
from execution.engine.driver import Driver
from execution.engine.loading import approved_version
from execution.models import Run
from execution.rules.records import Changes, Mark, Record
from execution.rules.setting import Unstorable
from plans import rows
from plans.access import Actor
from plans.errors import Conflict, Invalid
from plans.files import copy_run_files
from plans.format.inputs import complete_inputs
from plans.format.previews import short
from plans.format.problems import FormatError, Problem, suggestion
from plans.models import Plan, PlanVersion, Role
from plans.planning.drafting import stop_drafting
from plans.tools.registry import tools_for

type Inputs = Mapping[str, Any] | None
_SETTLED = ("completed", "failed", "skipped")


def start_run(
    plan: Plan,
    *,
    by: Actor,
    inputs: Inputs = None,
    idempotency_key: str = "",
    rehearsal: bool = False,
    version: PlanVersion | None = None,
) -> Run:
    """Run the plan's approved version, or an earlier approved `version` that a schedule pins."""
    by.require(Role.AUTHOR, plan.namespace_id)
    if len(idempotency_key) > 255 or not idempotency_key.isprintable():
        raise Invalid(Problem("An idempotency key is at most 255 printable characters.", field="Idempotency-Key"))
    if idempotency_key and (earlier := _repeated(plan, idempotency_key, inputs, rehearsal)):
        return earlier
    try:
        # Only a key can collide, and that mustn't spoil a caller's transaction.
        with transaction.atomic() if idempotency_key else nullcontext():
            version = _approved(plan, version)
            return create_run(plan, version, by=by, inputs=inputs, idempotency_key=idempotency_key, rehearsal=rehearsal)
    except IntegrityError:
        if idempotency_key and (earlier := _repeated(plan, idempotency_key, inputs, rehearsal)):
            return earlier
        raise


@transaction.atomic
def run_step(plan: Plan, step_id: str, *, by: Actor, inputs: Inputs = None, idempotency_key: str = "") -> Run:
    """Run one top-level step, on the results that the version's latest run has for the steps that it needs."""
    by.require(Role.AUTHOR, plan.namespace_id)
    if idempotency_key and (earlier := _repeated(plan, idempotency_key, inputs, rehearsal=False)):
        return earlier
    version = _approved(plan, None)
    top = {step.id: step for step in version.graph.spec.steps}
    if step_id not in top:
        raise Invalid(Problem(f"The plan has no top-level step {step_id}.{suggestion(step_id, top)}", field="step_id"))
    latest = version.runs.filter(rehearsal=False).order_by("-created_at").first()
    if latest and inputs and completed_inputs(version, inputs) != latest.inputs:
        latest = None  # Results for other inputs are no results.
    last = records(latest, key__in=top) if latest else {}
    known = {key: each for key, each in last.items() if each.status in _SETTLED and each.mark != Mark.ABSENT}
    if lacking := [name for name in version.graph.needs[step_id] if name not in known]:
        raise Conflict(Problem(f"It needs {', '.join(lacking)}, which has not run yet.", step_id))
    if latest and latest.status not in Run.ENDED:
        raise Conflict(f"{latest} of this version is still {latest.status}; let it end or cancel it.")
    inputs = latest.inputs if latest else inputs
    run = create_run(plan, version, by=by, inputs=inputs, only_step=step_id, idempotency_key=idempotency_key)
    outdated = version.graph.downstream(step_id)
    with moving_steps(run, by=by) as changes:
        reuse(
            run,
            latest,
            [each for key, each in known.items() if key not in outdated and each.mark != Mark.FINISH],
            changes,
        )
        for name in top.keys() - changes.records.keys() - {step_id}:
            other = Record(name, name, top[name].tool or "")
            changes.move(other, "skipped", f"This run is of {step_id} alone.", mark=Mark.ABSENT)
    return run


def create_run(plan: Plan, version: PlanVersion, *, by: Actor, inputs: Inputs, **fields: Any) -> Run:
    run = Run(namespace_id=plan.namespace_id, plan=plan, version=version, created_by=by.user, **fields)
    run.inputs, run.due_at = completed_inputs(version, inputs), timezone.now()
    rows.insert([run])
    nudge_driver(run.pk)
    return run


def reuse(run: Run, source: Run | None, steps: list[Record], changes: Changes) -> None:
    """Give a new run an earlier one's results and files."""
    if source is None:
        return
    run.rerun_of = source.pk
    copy_run_files(source.pk, run.pk)
    for step in steps:
        step.stored_output = outputs.copy(step.stored_output, run.pk)
        step.attempts = step.tokens = 0
        step.cost, step.started_at, step.finished_at = Decimal(0), None, None
        changes.records[step.key] = step
    changes.note("run.reused", f"Reuses {len(steps):,} results of run {short(source.pk)}.", run=str(source.pk))


def cancel_run(run: Run, *, by: Actor) -> Run:
    """Start nothing more. Calls in flight may finish, and their results are kept."""
    return _ask(run, "cancel", "run.cancelling", by)


def pause_run(run: Run, *, by: Actor) -> Run:
    return _ask(run, "pause", "run.pausing", by)


@transaction.atomic
def resume_run(run: Run, *, by: Actor) -> Run:
    by.require(Role.AUTHOR, run.namespace_id)
    run = lock_run(run.pk)
    if run.request != "pause":
        raise Conflict(f"The run is {run.status}, not paused.")
    run.request = ""
    wake(run)
    record(run, "run.resumed", by=by)
    return run


def cancel_plan(plan: Plan, *, by: Actor) -> list[Run]:
    """Stop a plan's drafting, and cancel every run of it that has not ended."""
    by.require(Role.AUTHOR, plan.namespace_id)
    with suppress(Conflict):
        plan.status = stop_drafting(plan, by=by).status
    cancelled = []
    for run in plan.runs.exclude(status__in=Run.ENDED):
        with suppress(Conflict):  # It ended meanwhile.
            cancelled.append(cancel_run(run, by=by))
    return cancelled


@transaction.atomic
def _ask(run: Run, request: str, event: str, by: Actor) -> Run:
    by.require(Role.AUTHOR, run.namespace_id)
    run = lock_run(run.pk)
    if run.status in Run.ENDED:
        raise Conflict(f"The run has ended: it is {run.status}.")
    if run.request == request:
        return run
    if run.request in ("cancel", "fail"):
        raise Conflict("The run is already stopping.")
    run.request = request
    record(run, event, by=by)
    if run.worker:
        nudge_driver(run.pk)
        return run
    # No worker holds it, and there may be none to wait for. A turn that starts nothing needs no engine.
    driver = Driver(run)
    driver.load(run, run.namespace, tools_for(run.namespace))
    if change := driver.turn(room=0):
        journal.write([change])
    return lock_run(run.pk)


def _approved(plan: Plan, pinned: PlanVersion | None) -> PlanVersion:
    if pinned is not None:
        if not PlanVersion.objects.filter(pk=pinned.pk, plan=plan, approved_at__isnull=False).exists():
            raise Conflict(f"Version {pinned.number} has not been approved.")
        return approved_version(plan.pk, pinned.pk)
    plan = rows.fetch(Plan, plan.pk)
    if plan.status != Plan.Status.APPROVED or plan.current_id is None:
        raise Conflict(f"Only an approved plan runs, and this one's status is {plan.status}.")
    return approved_version(plan.pk, plan.current_id)


def completed_inputs(version: PlanVersion, inputs: Inputs) -> dict[str, Any]:
    try:
        return complete_inputs(version.graph.spec, outputs.plain(dict(inputs or {})))
    except FormatError as error:
        raise Invalid(*error.problems) from None
    except Unstorable as error:
        raise Invalid(Problem(f"The inputs object {error}.", field="inputs")) from None


def _repeated(plan: Plan, key: str, inputs: Inputs, rehearsal: bool) -> Run | None:
    # Excluding the empty key lets the database use the partial index.
    run = plan.runs.exclude(idempotency_key="").filter(idempotency_key=key).order_by().first()
    if run and (run.rehearsal != rehearsal or run.inputs != completed_inputs(run.version, inputs)):
        raise Conflict("This idempotency key was already used, with other inputs.")
    return run
