"""Changing a run from outside its driver.

Lock the run, write, and `record` an event. The event moves `last_seq`, which makes a driver's next commit
fail its fence and reload: so no step starts on a picture of the run that is out of date.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any
from uuid import UUID

from django.db import transaction
from django.utils import timezone

from execution.engine.journal import RECORD
from execution.models import Run, StepRun
from execution.rules.records import Changes, Note, Record
from plans import events
from plans.access import Actor
from plans.models import Event
from plans.nudges import Nudger

_drive = Nudger("execution.tasks.drive")


def lock_run(run_id: UUID) -> Run:
    return Run.objects.select_for_update(no_key=True).get(pk=run_id)


def record(run: Run, type: str, message: str = "", *, by: Actor | None = None, step_id: str = "", **data: Any) -> None:
    """Append an event to a locked run, and save the run."""
    record_all(run, [Note(type, step_id, message, data)], by=by)


def record_all(run: Run, notes: Sequence[Note], *, by: Actor | None = None) -> None:
    about = {"namespace_id": run.namespace_id, "plan_id": run.plan_id, "run_id": run.pk, "actor": by.name if by else ""}
    events.append([Event(seq=seq, **about, **note._asdict()) for seq, note in enumerate(notes, run.last_seq + 1)])
    run.last_seq += len(notes)
    run.save()


@contextmanager
def moving_steps(run: Run, *, by: Actor | None = None) -> Iterator[Changes]:
    """Move steps of a locked run through the same door as the engine; the rows and events are saved at the end."""
    changes = Changes(timezone.now())
    yield changes
    rows = [StepRun(run=run, **{name: getattr(each, name) for name in RECORD}) for each in changes.records.values()]
    StepRun.objects.bulk_create(rows, update_conflicts=True, unique_fields=["run", "key"], update_fields=RECORD[1:])
    record_all(run, changes.notes, by=by)


def records(run: Run, **filters: Any) -> dict[str, Record]:
    rows = run.step_runs.filter(**filters).exclude(status="replaced").order_by("pk")
    return {row[0]: Record(*row) for row in rows.values_list(*RECORD)}


def wake(run: Run) -> None:
    """Have a worker look at a run, which the caller then saves. A paused one stays paused."""
    if not run.worker and run.request != "pause":
        run.status, run.due_at = Run.Status.QUEUED, timezone.now()
    nudge_driver(run.pk)


def nudge_driver(run_id: UUID) -> None:
    _drive(str(run_id))


@transaction.atomic
def abort(run_id: UUID, lease_number: int, error: str) -> None:
    """Fail a run that the engine can't drive. What was in flight is left `unknown`."""
    run = lock_run(run_id)
    if run.lease_number != lease_number or run.status in Run.ENDED:
        return
    run.status, run.error, run.finished_at = Run.Status.FAILED, error, timezone.now()
    run.worker, run.request, run.due_at = "", "", None
    run.approvals.close()
    with moving_steps(run) as changes:
        for step in records(run, status__in=["running", "waiting"]).values():
            changes.move(step, "unknown" if step.status == "running" else "cancelled", error)
        changes.note("plan.failed", error)
