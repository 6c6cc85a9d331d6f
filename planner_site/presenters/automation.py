"""Schedules and webhooks."""

import json
from typing import Any, TypedDict

from execution import schedules
from execution.models import Delivery, ScheduledPlan, Slot, Webhook
from planner_site.presenters.values import Time, link, when


class TimingData(TypedDict):
    description: str
    upcoming: list[Time]


class ScheduleData(TimingData):
    id: str
    namespace: str
    name: str
    plan: str | None
    version: int | None
    goal: str | None
    inputs: dict[str, Any]
    cron: str | None
    at: Time | None
    timezone: str
    missed: str
    overlap: str
    unattended: bool
    enabled: bool
    next_run_at: Time | None
    last_run_at: Time | None
    run_count: int
    created_at: Time
    url: str


class SlotData(TypedDict):
    due_at: Time
    outcome: str
    late: bool
    detail: str
    plan_id: str | None
    run_id: str | None


class WebhookData(TypedDict):
    """The secret and the headers' values are never sent back."""

    id: int
    namespace: str
    url: str
    events: list[str]
    signed: bool
    header_names: list[str]
    enabled: bool
    created_at: Time


class DeliveryData(TypedDict):
    id: int
    webhook: int
    message_id: str
    event_type: str
    body: Any
    status: str
    attempts: int
    log: list[dict[str, Any]]
    next_attempt_at: Time | None
    created_at: Time


def present_timing(schedule: ScheduledPlan) -> TimingData:
    upcoming = [time.isoformat() for time in schedules.upcoming(schedule)]
    return {"description": schedules.describe(schedule), "upcoming": upcoming}


def present_schedule(schedule: ScheduledPlan) -> ScheduleData:
    return {
        "id": str(schedule.pk),
        "namespace": schedule.namespace.name,
        "name": str(schedule),
        "plan": str(schedule.plan_id) if schedule.plan_id else None,
        "version": schedule.version.number if schedule.version else None,
        "goal": schedule.goal or None,
        "inputs": schedule.inputs,
        "cron": schedule.cron or None,
        "at": when(schedule.at),
        "timezone": schedule.timezone,
        **present_timing(schedule),
        "missed": str(schedule.missed),
        "overlap": str(schedule.overlap),
        "unattended": schedule.unattended,
        "enabled": schedule.enabled,
        "next_run_at": when(schedule.next_run_at),
        "last_run_at": when(schedule.last_run_at),
        "run_count": schedule.run_count,
        "created_at": schedule.created_at.isoformat(),
        "url": link(schedule.get_absolute_url()),
    }


def present_slot(slot: Slot) -> SlotData:
    return {
        "due_at": slot.due_at.isoformat(),
        "outcome": slot.outcome,
        "late": slot.late,
        "detail": slot.detail,
        "plan_id": str(slot.plan_id) if slot.plan_id else None,
        "run_id": str(slot.run_id) if slot.run_id else None,
    }


def present_webhook(webhook: Webhook) -> WebhookData:
    return {
        "id": webhook.pk,
        "namespace": webhook.namespace.name,
        "url": webhook.url,
        "events": webhook.events,
        "signed": bool(webhook.secret),
        "header_names": list(webhook.headers),
        "enabled": webhook.enabled,
        "created_at": webhook.created_at.isoformat(),
    }


def present_delivery(delivery: Delivery) -> DeliveryData:
    return {
        "id": delivery.pk,
        "webhook": delivery.webhook_id,
        "message_id": delivery.message_id,
        "event_type": delivery.event_type,
        "body": json.loads(delivery.body),
        "status": str(delivery.status),
        "attempts": delivery.attempts,
        "log": delivery.log,
        "next_attempt_at": when(delivery.due_at),
        "created_at": delivery.created_at.isoformat(),
    }
