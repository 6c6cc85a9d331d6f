"""Writing events, and telling the rest of the app about them."""

from collections.abc import Sequence
from typing import Any

from django.db import transaction
from django.dispatch import Signal

from plans.access import Actor
from plans.models import Event, Plan

_FAMILIES = {
    "plan": "started completed failed cancelled created drafted drafting_failed asked answered revising redrafting "
    "edited approved rejected commented liked unliked",
    "step": "started completed failed skipped retrying pending waiting cancelled replaced unknown",
    "approval": "requested granted denied",
    "run": "queued waiting pausing paused resumed cancelling reused",
    "replan": "requested started completed failed",
    "answer": "failed",
    "budget": "warning exceeded set raised deleted",
    "member": "added changed removed",
    "token": "created revoked",
    "admin": "added changed deleted revoked",
    "schedule": "created changed enabled disabled deleted skipped missed failed review",
    "webhook": "created changed deleted",
    "file": "uploaded deleted",
    "template": "saved",
    "retention": "pruned",
}
#: Every type of event that Planner records.
TYPES = [f"{family}.{name}" for family, names in _FAMILIES.items() for name in names.split()]

#: Sent with `events` inside the transaction that writes them: for outboxes. The engine leaves out batches of
#: nothing but `step.started` and `step.completed` unless a webhook wants those.
recorded = Signal()
#: Sent with `events` after they commit: for live pages and waiting callers. Receivers must not block.
committed = Signal()


def append(events: Sequence[Event]) -> None:
    with transaction.atomic(savepoint=False):
        Event.objects.bulk_create(events)
        recorded.send(Event, events=events)
        transaction.on_commit(lambda: committed.send_robust(Event, events=events))


def audit(subject: Plan | int, type: str, message: str, *, by: Actor | None = None, **data: Any) -> None:
    """Record something that happened outside a run, to a plan or to the namespace with this id."""
    namespace_id, plan_id = (subject.namespace_id, subject.pk) if isinstance(subject, Plan) else (subject, None)
    actor = by.name if by else ""
    append([Event(namespace_id=namespace_id, plan_id=plan_id, type=type, message=message, actor=actor, data=data)])
