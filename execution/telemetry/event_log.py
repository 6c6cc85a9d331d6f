"""Every event as a log line at level INFO."""

import logging
from collections.abc import Sequence
from typing import Any

from django.dispatch import receiver

from plans.events import committed
from plans.models import Event

log = logging.getLogger("planner.events")


@receiver(committed)
def log_events(events: Sequence[Event], **_: Any) -> None:
    if not log.isEnabledFor(logging.INFO):
        return
    for event in events:
        # An event's message and data quote goals and outputs, which don't belong in a log.
        fields = {
            "namespace_id": event.namespace_id,
            "plan_id": event.plan_id and str(event.plan_id),
            "run_id": event.run_id and str(event.run_id),
            "step_id": event.step_id,
            "actor": event.actor,
        }
        known = {name: value for name, value in fields.items() if value}
        pairs = " ".join(f"{name}={value}" for name, value in known.items())
        log.info("%s %s", event.type, pairs, extra={"event": event.type, **known})
