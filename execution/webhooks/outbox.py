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

from execution.models import Webhook
from plans.events import recorded
from plans.models import Event
from plans.nudges import Nudger

_STEP_TYPES = ("step.started", "step.completed")
_STEP_FILTERS = {"*", "step.*", *_STEP_TYPES}
_ROWS_A_STATEMENT = 2000

# One statement matches and inserts, so a webhook that another process saved a moment ago misses nothing, and the
# engine's thread makes one round trip. Both databases call the columns of VALUES column1, column2…
_KEEP = """
INSERT INTO execution_delivery (webhook_id, event_type, message_id, body, status, attempts, log, due_at, created_at)
SELECT w.id, e.column2, e.column4, e.column5, 'pending', 0, '[]', %s, %s
FROM (VALUES {}) AS e JOIN execution_webhook AS w ON w.namespace_id = e.column1
WHERE w.enabled AND (
    w.events LIKE '%%"' || e.column2 || '"%%' OR w.events LIKE '%%"' || e.column3 || '.*"%%' OR w.events LIKE '%%"*"%%'
)
"""

nudge_senders = Nudger("execution.tasks.send_webhooks")


def wants_steps(namespace_id: int) -> bool:
    """Whether a webhook here takes `step.started` or `step.completed`, as of at most a second ago."""
    return namespace_id in step_listeners(int(time.monotonic()))


@lru_cache(maxsize=1)
def step_listeners(second: int) -> set[int]:
    filters = Webhook.objects.filter(enabled=True).values_list("namespace_id", "events")
    return {namespace_id for namespace_id, events in filters if _STEP_FILTERS.intersection(events)}


def message_of(event: Event) -> tuple[str, str]:
    """A new id for the event as a message, and its body."""
    return f"msg_{uuid4().hex}", json.dumps(event.as_dict())


@receiver(recorded)
def keep(events: Sequence[Event], **_: Any) -> None:
    rows = [
        (event.namespace_id, event.type, event.type.partition(".")[0], *message_of(event))
        for event in events
        if event.type not in _STEP_TYPES or wants_steps(event.namespace_id)
    ]
    now = connection.ops.adapt_datetimefield_value(timezone.now())
    for start in range(0, len(rows), _ROWS_A_STATEMENT):
        part = rows[start : start + _ROWS_A_STATEMENT]
        with connection.cursor() as cursor:
            values = ", ".join(["(%s, %s, %s, %s, %s)"] * len(part))
            cursor.execute(_KEEP.format(values), [now, now, *(value for row in part for value in row)])
            if cursor.rowcount:
                nudge_senders()
