"""Running a plan that the caller has just made, in the same call."""

from collections.abc import Mapping
from typing import Any

from django.db import transaction

from execution.models import Run
from execution.runs import start_run
from plans.access import Actor
from plans.models import Namespace, Plan
from plans.review import approve_plan, lock_plan


def require_self_approval(namespace: Namespace, by: Actor) -> None:
    by.require_approver(namespace, by.user.pk if by.user else None)


@transaction.atomic
def approve_and_run(plan: Plan, *, by: Actor, inputs: Mapping[str, Any] | None = None) -> Run:
    """Approve the first version unread and run it, once. A version that anyone has saved since is refused."""
    plan = lock_plan(plan, version=1)
    if plan.status != Plan.Status.APPROVED:
        plan = approve_plan(plan, 1, by=by, comment="Approved by the call that made it.")
    return start_run(plan, by=by, inputs=inputs, idempotency_key="approve-and-run")
