"""The worker's side of drafting: take the lease, have the model write, and record the outcome under that lease."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any
from uuid import UUID

from django.db import Error, transaction
from django.db.models import F, QuerySet
from django.utils import timezone

from plans.errors import BudgetExceeded
from plans.events import audit
from plans.heartbeat import Heartbeat, lease_end
from plans.llm.errors import NO_MODEL
from plans.models import Drafting, Plan
from plans.planning.outlines import outline_plan
from plans.planning.replies import outline
from plans.planning.writing import Draft, Question, write_draft
from plans.pooling import release_connection
from plans.review import Origin, add_version, lock_plan, make_current, problems_of
from plans.tools import ToolError

log = logging.getLogger(__name__)
MOST_ATTEMPTS = 3


class _LeaseLost(Exception):
    pass


def _mine(job: Drafting) -> QuerySet[Drafting]:
    return Drafting.objects.filter(pk=job.pk, lease_number=job.lease_number, due_at__isnull=False)


def _renew(jobs: list[Drafting]) -> None:
    for job in jobs:
        _mine(job).update(due_at=lease_end())


_heartbeat = Heartbeat(_renew)


def overdue() -> list[UUID]:
    """Plans whose message was lost or whose worker died."""
    due = Drafting.objects.filter(due_at__lte=timezone.now() - timedelta(seconds=1))
    return list(due.order_by("due_at").values_list("pk", flat=True)[:100])


def claim(plan_id: UUID) -> Drafting | None:
    with transaction.atomic():
        due = Drafting.objects.filter(pk=plan_id, due_at__lte=timezone.now())
        if due.update(due_at=lease_end(), lease_number=F("lease_number") + 1, attempts=F("attempts") + 1):
            return Drafting.objects.select_related("plan__namespace", "plan__current").get(pk=plan_id)
    return None


def run_drafting(plan_id: UUID) -> None:
    if job := claim(plan_id):
        work(job)


def work(job: Drafting) -> None:
    def report(**progress: Any) -> None:
        if not _mine(job).update(**progress):
            raise _LeaseLost
        release_connection()

    try:
        with _heartbeat.holding(job):
            try:
                if job.attempts > MOST_ATTEMPTS:
                    raise ToolError(f"Drafting was interrupted {MOST_ATTEMPTS} times. Try again.")
                draft = write_draft(job, report)
            except _LeaseLost, Error:
                raise  # After a database fault the lease runs out, and the sweep tries again.
            except Exception as error:
                _fail(job, error)
            else:
                _save(job, draft, Origin.REVISED if job.instruction else Origin.DRAFTED)
    except _LeaseLost:
        log.info("The drafting of %s was stopped, or another worker has taken over.", job.pk)


def draft_without_model(plan_id: UUID) -> None:
    job = Drafting.objects.get(pk=plan_id)
    if spec := outline_plan(job.plan.goal):
        note = "No model is set up, so these steps follow the goal's own list. Give each a tool, or do it by hand."
        _save(job, Draft(spec, problems_of(spec, job.plan.namespace), {"note": note}), Origin.WRITTEN)
    else:
        _fail(job, ToolError(NO_MODEL))


@contextmanager
def _ending(job: Drafting, **progress: Any) -> Iterator[Plan]:
    with transaction.atomic():
        plan = lock_plan(job.plan)
        if not _mine(job).update(due_at=None, **progress):
            raise _LeaseLost
        yield plan


def _save(job: Drafting, draft: Draft, origin: str) -> None:
    with _ending(job, steps=outline(draft.spec)) as plan:
        fields = {"note": job.instruction, "origin": origin, "created_by": job.requested_by} | draft.fields
        version = add_version(plan, draft.spec, draft.problems, **fields)
        make_current(plan, version)
        audit(plan, "plan.drafted", f"Drafted version {version.number}.", version=version.number)


def _fail(job: Drafting, error: Exception) -> None:
    question, message = "", str(error)
    if isinstance(error, Question):
        question, message = message, f"The model has a question: {message}"
    elif not isinstance(error, ToolError | BudgetExceeded):
        log.error("Drafting %s failed.", job.pk, exc_info=error)
        message = f"Drafting failed: {type(error).__name__}: {error}"
    with _ending(job, question=question) as plan:
        plan.status, plan.error = job.fallback_status, message
        plan.save(update_fields=["status", "error"])
        if isinstance(error, BudgetExceeded):
            audit(plan, "budget.exceeded", message, budget=error.budget_id)
        audit(plan, "plan.asked" if question else "plan.drafting_failed", message)
