"""Running a plan that the caller has just made, in the same call."""

from collections.abc import Mapping
from typing import Any

from django.db import transaction

from execution.models import Run
from execution.runs import start_run
from plans.access import Actor
from plans.errors import Conflict
from plans.models import Event, Namespace, Plan
from plans.review import approve_plan, lock_plan


def require_self_approval(namespace: Namespace, by: Actor) -> None:
    by.require_approver(namespace, by.user.pk if by.user else None)


def _steered(plan: Plan) -> bool:
    """Whether anyone has had a say in a plan since it was asked for. After a failed drafting, theirs is version 1."""
    return Event.objects.filter(plan_id=plan.pk, run_id=None, type__in=("plan.edited", "plan.answered")).exists()


@transaction.atomic
def approve_and_run(plan: Plan, *, by: Actor, inputs: Mapping[str, Any] | None = None) -> Run:
    """Approve the first version unread and run it, once. A version that anyone has saved since is refused."""
    plan = lock_plan(plan, version=1)
    if plan.status != Plan.Status.APPROVED:
        if _steered(plan):
            raise Conflict("This plan was changed by hand after the call that made it, so it needs a review.")
        plan = approve_plan(plan, 1, by=by, comment="Approved by the call that made it.")
    return start_run(plan, by=by, inputs=inputs, idempotency_key="approve-and-run")
