"""Celery tasks. Each carries only ids and tolerates arriving twice."""

from celery import shared_task

from execution import notices, retention
from execution.webhooks.sending import start_senders


@shared_task
def send_webhooks() -> None:
    start_senders()


@shared_task
def mail_approvers() -> None:
    notices.send_due()


@shared_task
def prune_runs() -> None:
    retention.prune()
