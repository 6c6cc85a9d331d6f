"""Celery tasks. Each carries only ids and tolerates arriving twice."""

from uuid import UUID

from celery import shared_task

from execution import approvals, notices, retention
from execution.engine.loop import Engine
from execution.webhooks.sending import start_senders


@shared_task
def drive(run_id: str) -> None:
    if Engine.current:
        Engine.current.offer(UUID(run_id))


@shared_task
def expire_approvals() -> None:
    approvals.expire_approvals()


@shared_task
def send_webhooks() -> None:
    start_senders()


@shared_task
def mail_approvers() -> None:
    notices.send_due()


@shared_task
def prune_runs() -> None:
    retention.prune()
