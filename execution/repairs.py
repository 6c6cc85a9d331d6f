"""What a person can do about a run that went wrong: retry a step, skip it, or have the rest replanned."""

from dataclasses import dataclass

from django.db import transaction
from django.db.models import Q

from execution.changes import lock_run, moving_steps, record, records, wake
from execution.models import Run, StepRun
from execution.repeats import Unconfirmed, require_rest, writes_made
from execution.replanning import replace, set_aside
from execution.rules.records import Changes, Mark, around
from plans.access import Actor
from plans.errors import Conflict, Invalid
from plans.format.problems import Problem
from plans.llm.client import configured
from plans.models import Role
from plans.review import authors_of


@transaction.atomic
def retry_step(run: Run, step_id: str, *, by: Actor, confirm: bool = False) -> Run:
    """Try a failed step again, and then what followed it. Its gate, if it has one, asks again."""
    by.require(Role.AUTHOR, run.namespace_id)
    repair = repair_of(lock_run(run.pk), step_id, skipping=False)
    with moving_steps(repair.run, by=by) as changes:
        repair.reopen(changes, confirm)
        for step in records(run, key__in=[row.key for row in repair.failed]).values():
            step.failures, step.approved_digest = 0, ""
            changes.move(step, "pending", f"{by.name} asked for a retry.")
    return repair.run


@transaction.atomic
def skip_step(run: Run, step_id: str, *, by: Actor, confirm: bool = False) -> Run:
    """Go on without a failed step. That changes what was approved, so it takes an approver."""
    by.require_approver(run.namespace, *authors_of(run.written_version or run.version))
    repair = repair_of(lock_run(run.pk), step_id, skipping=True)
    with moving_steps(repair.run, by=by) as changes:
        repair.reopen(changes, confirm)
        step = records(run, key=step_id)[step_id]
        changes.move(step, "skipped", f"{by.name} skipped it: {step.error}", mark=Mark.PASSED)
    return repair.run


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
    require_rest(run)
    run.replan_reason = reason.strip() or run.error or f"{by.name} asked for another way to do {step_id or 'the rest'}."
    _revive(run)
    record(run, "replan.requested", run.replan_reason, by=by, step_id=step_id)
    return run


@dataclass
class Repair:
    run: Run
    skipping: bool
    #: The step and, for a retry, the failures inside it.
    failed: list[StepRun]
    #: What followed from them, rollbacks included, which the rules will decide afresh.
    later: list[StepRun]

    def writes(self) -> list[StepRun]:
        """The writes that would be made a second time, and the rollbacks that have undone others."""
        redone = {row.key for row in (self.later if self.skipping else self.failed + self.later)}
        ended = self.run.step_runs.filter(status__in=["completed", "failed", "skipped"])
        stays = set(ended.values_list("key", flat=True)) - redone
        return writes_made(
            self.run, lambda row: row.key in redone or (row.run_id != self.run.pk and row.key not in stays)
        )

    def reopen(self, changes: Changes, confirm: bool) -> None:
        run = self.run
        if not confirm and (writes := self.writes()):
            raise Unconfirmed(run, writes)
        ran = [row for row in self.later if row.wrote or row.status not in ("skipped", "cancelled")]
        replace(run, ran, changes)
        set_aside(run, ran, run.version.graph.steps)
        run.step_runs.filter(pk__in=[row.pk for row in self.later if row.status != "replaced"]).delete()
        groups = {key for row in self.failed for key in around(row.key)} - {row.key for row in self.failed}
        for step in records(run, key__in=groups, status="failed").values():
            changes.move(step, "pending")
        _revive(run)
        changes.note("run.resumed")


def repair_of(run: Run, key: str, *, skipping: bool) -> Repair:
    rows = {row.key: row for row in run.step_runs.exclude(status="replaced").defer("stored_output", "args")}
    if (step := rows.get(key)) is None:
        raise Invalid(Problem(f"The run has no step {key} that has run.", field="step_id"))
    if run.worker or run.replan_reason or run.status not in ("failed", "waiting", "paused"):
        raise Conflict(f"The run is {run.status}; a step can be retried or skipped once it fails, waits or pauses.")
    if step.status != "failed":
        raise Conflict(Problem(f"It is {step.status}, not failed.", key))
    if not _counts(run, step, rows):
        raise Conflict(Problem("The run has gone on without it, as on_failure says; re-run from it instead.", key))
    if run.step_runs.filter(Q(status="unknown") | Q(mark=Mark.FINISH)).exists():
        raise Conflict("The run has an unknown write or has finished early; decide that, or re-run it instead.")
    require_rest(run)
    inside = [row for row in rows.values() if row.status == "failed" and key in around(row.key)]
    failed = [step, *(row for row in inside if not skipping and _counts(run, row, rows))]
    after = _after(run, failed, rows, skipping)
    return Repair(
        run, skipping, failed, [row for row in rows.values() if not after.isdisjoint([row.key, *around(row.key)])]
    )


def _counts(run: Run, row: StepRun, rows: dict[str, StepRun]) -> bool:
    """Whether a failure reached the run: it and all around it failed, and none of them tolerates that."""
    chain, steps = [row, *(rows[key] for key in around(row.key))], run.version.graph.steps
    if row.mark == Mark.FINAL:  # The turn that asked for a denied call completed, and yet the denial ends the agent.
        chain = [each for each in chain if each.mark != Mark.CALL]
    return all(each.status != "completed" and steps[each.step].on_failure != "continue" for each in chain)


def _after(run: Run, failed: list[StepRun], rows: dict[str, StepRun], skipping: bool) -> set[str]:
    """The keys of the steps that wait for these, or for a group around them."""
    graph, after = run.version.graph, set()
    for key in {key for row in failed for key in (row.key, *around(row.key))}:
        prefix, dot, name = key.rpartition(".")
        for each in graph.downstream(name) - {name} if name in graph.steps else ():
            row = rows.get(prefix + dot + each)
            # A skip gives a step that has completed nothing new to work on.
            done = skipping and row and row.status == "completed" and graph.steps[each].trigger != "failure"
            if row and not done and row.mark != Mark.ABSENT:
                after.add(row.key)
    return after


def _revive(run: Run) -> None:
    run.step_runs.filter(status="cancelled").delete()
    run.request, run.error, run.finished_at = "", "", None
    wake(run)
