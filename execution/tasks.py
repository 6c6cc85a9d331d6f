"""Celery tasks. Each carries only ids and tolerates arriving twice."""

from uuid import UUID

from celery import shared_task

from execution import approvals, notices, retention
from execution.engine.loop import Engine
from execution.schedules import firing
from execution.webhooks.sending import start_senders


@shared_task
def drive(*run_ids: str) -> None:
    if Engine.current:
        Engine.current.offer(*map(UUID, run_ids))


@shared_task
def expire_approvals() -> None:
    approvals.expire_approvals()


@shared_task
def fire_schedules(look_ahead: bool = True) -> None:
    firing.fire_due()
    # Beat's ticks fall anywhere in the minute. One more, set for the next due time, makes schedules punctual.
    if look_ahead and (due_at := firing.due_soon()):
        fire_schedules.apply_async((False,), eta=due_at)


@shared_task
def send_webhooks() -> None:
    start_senders()


@shared_task
def mail_approvers() -> None:
    notices.send_due()


@shared_task
def prune_runs() -> None:
    retention.prune()
