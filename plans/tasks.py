"""Celery tasks. Each carries only ids and tolerates arriving twice."""

from uuid import UUID

from celery import shared_task

from plans.budgets.ledger import settle_abandoned
from plans.learning import embed_new_goals
from plans.nudges import nudge
from plans.planning.drafter import overdue, run_drafting


@shared_task
def draft(plan_id: str) -> None:
    run_drafting(UUID(plan_id))


@shared_task
def sweep_planning() -> None:
    """Pick up what a dead worker or a lost message left behind."""
    settle_abandoned()
    for plan_id in overdue():
        nudge(draft, str(plan_id))
    embed_new_goals()
