"""Keeping events for the webhooks that want them, in the transaction that records the events."""

import json
import time
from collections.abc import Sequence
from functools import lru_cache
from typing import Any
from uuid import uuid4

from django.db import connection
from django.dispatch import receiver
from django.utils import timezone

from execution.models import Delivery, Webhook
from execution.webhooks.filters import matches
from plans.events import recorded
from plans.models import Event
from plans.nudges import Nudger
from plans.rows import places

_STEP_TYPES = ("step.started", "step.completed")
# Every run's start and end asks this, on the engine's thread, where the ORM would cost several times as much.
_LISTENERS = "SELECT id, namespace_id, events FROM execution_webhook WHERE enabled AND namespace_id IN "

nudge_senders = Nudger("execution.tasks.send_webhooks")


def wants_steps(namespace_id: int) -> bool:
    """Whether a webhook here takes `step.started` or `step.completed`, as of at most a second ago."""
    return namespace_id in step_listeners(int(time.monotonic()))


@lru_cache(maxsize=1)
def step_listeners(second: int) -> set[int]:
    filters = Webhook.objects.filter(enabled=True).values_list("namespace_id", "events")
    return {namespace_id for namespace_id, events in filters if any(matches(events, type) for type in _STEP_TYPES)}


def delivery_of(event: Event, **fields: Any) -> Delivery:
    return Delivery(message_id=f"msg_{uuid4().hex}", event_type=event.type, body=json.dumps(event.as_dict()), **fields)


@receiver(recorded)
def keep(events: Sequence[Event], **_: Any) -> None:
    """The webhooks are read afresh, so one that another process saved a moment ago misses nothing."""
    if not (namespaces := list({event.namespace_id for event in events})):
        return
    with connection.cursor() as cursor:
        cursor.execute(_LISTENERS + places(namespaces), namespaces)
        listeners = [(pk, namespace_id, set(json.loads(filters))) for pk, namespace_id, filters in cursor.fetchall()]
    now = timezone.now()
    if owed := [
        delivery_of(event, webhook_id=pk, due_at=now)
        for pk, namespace_id, filters in listeners
        for event in events
        if event.namespace_id == namespace_id and matches(filters, event.type)
    ]:
        Delivery.objects.bulk_create(owed, batch_size=1000)
        nudge_senders()
