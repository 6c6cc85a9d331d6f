"""Deleting old runs, in the namespaces whose admins have asked for it."""

from datetime import datetime, timedelta
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from execution.models import Delivery, Notice, Retention, Run, Slot
from plans.events import audit
from plans.files import delete_run_files
from plans.models import Budget, Event
from plans.storage import delete_folder

#: Runs in one transaction: on SQLite every other writer waits for it.
BATCH = 50


def prune() -> None:
    for retention in Retention.objects.all():
        namespace_id, cutoff = retention.namespace_id, timezone.now() - timedelta(days=retention.days)
        count = 0
        while deleted := _prune_runs(namespace_id, cutoff):
            count += deleted
        _delete(Delivery.objects.filter(webhook__namespace_id=namespace_id, created_at__lt=cutoff, due_at=None))
        slots = Slot.objects.filter(schedule__namespace_id=namespace_id, created_at__lt=cutoff, run=None)
        _delete(slots.exclude(outcome__in=[Slot.Outcome.DRAFTING, Slot.Outcome.REVIEW]))
        if count:
            message = f"Deleted {count:,} runs that ended more than {retention.days} days ago."
            audit(namespace_id, "retention.pruned", message, runs=count)


@transaction.atomic
def _prune_runs(namespace_id: int, cutoff: datetime) -> int:
    # A run is created before it ends; saying so lets the database use its index.
    old = Run.objects.filter(namespace_id=namespace_id, created_at__lt=cutoff, finished_at__lt=cutoff)
    locked = old.filter(status__in=Run.ENDED).select_for_update(skip_locked=True)
    ids = list(locked.values_list("pk", flat=True)[:BATCH])
    for run_id in ids:
        delete_run_files(run_id)
        delete_folder(f"outputs/{run_id}")
    # What people did stays in the audit trail.
    Event.objects.filter(run_id__in=ids, actor="").delete()
    Notice.objects.filter(pk__in=ids).delete()
    Budget.objects.filter(run_id__in=ids).delete()  # The ledger stays, or other budgets would forget what was spent.
    Run.objects.filter(pk__in=ids).only("pk").delete()
    return len(ids)


def _delete(rows: QuerySet[Any]) -> None:
    while ids := list(rows.values_list("pk", flat=True)[:500]):
        rows.filter(pk__in=ids).delete()
