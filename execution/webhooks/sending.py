"""Sending what the outbox holds.

Each webhook with something due gets one thread of its own, outside Celery's pool, so a slow receiver keeps only
itself waiting. A delivery is claimed by moving its due time on: if the process dies, it simply comes due again.
"""

import logging
import re
import threading
import time
from datetime import datetime, timedelta
from typing import Any

from django.db import connection
from django.db.models import QuerySet
from django.utils import timezone

from execution.models import Delivery, Webhook
from execution.webhooks.outbox import delivery_of
from execution.webhooks.signing import signed_headers
from plans import outbound
from plans.access import Actor
from plans.models import Event, Role
from plans.pooling import release_connection
from plans.tools import ToolError

log = logging.getLogger(__name__)

TIMEOUT = 10
#: Seconds before each retry: about a day in all.
BACK_OFF = (5, 30, 120, 600, 1800, 3600, 3 * 3600, 6 * 3600, 12 * 3600)
CLAIM = timedelta(seconds=TIMEOUT * 2)
#: A sender stays for what comes due before the next sweep.
LOOK_AHEAD = timedelta(seconds=6)
LOGGED_ATTEMPTS = 30

#: The flag that wakes each sender in this process, by its webhook's id.
_senders: dict[int, threading.Event] = {}
_senders_lock = threading.Lock()


def start_senders() -> list[threading.Thread]:
    """See that every webhook with something due has a sender, and give the new ones."""
    started = []
    for webhook_id in set(_due_soon().values_list("webhook_id", flat=True).distinct()):
        with _senders_lock:
            if webhook_id in _senders:
                _senders[webhook_id].set()
                continue
            wake = threading.Event()
            thread = threading.Thread(target=_serve, args=(webhook_id, wake), name=f"webhook-{webhook_id}", daemon=True)
            thread.start()
            _senders[webhook_id] = wake
            started.append(thread)
    return started


def send_due(webhook_id: int) -> datetime | None:
    """Attempt each of a webhook's due deliveries, and say when the next is due if that is soon."""
    queue = _due_soon().filter(webhook_id=webhook_id).select_related("webhook").order_by("due_at", "pk")
    while delivery := queue.first():
        if delivery.due_at and delivery.due_at > timezone.now():
            return delivery.due_at
        claim = timezone.now() + CLAIM
        if Delivery.objects.filter(pk=delivery.pk, due_at=delivery.due_at).update(due_at=claim):
            delivery.due_at = claim
            _attempt(delivery, BACK_OFF)
    return None


def send_test(webhook: Webhook, *, by: Actor) -> Delivery:
    """Send a `webhook.test` event now, once, and give the delivery with how it went."""
    by.require(Role.ADMIN, webhook.namespace_id)
    event = Event(namespace_id=webhook.namespace_id, type="webhook.test", actor=by.name, message="A test.")
    delivery = delivery_of(event, webhook=webhook, status=Delivery.Status.FAILED)
    delivery.save()
    _attempt(delivery, ())
    delivery.refresh_from_db()
    return delivery


def _due_soon() -> QuerySet[Delivery]:
    return Delivery.objects.filter(due_at__lte=timezone.now() + LOOK_AHEAD, webhook__enabled=True)


def _serve(webhook_id: int, wake: threading.Event) -> None:
    while True:
        wake.clear()
        try:
            due_at = send_due(webhook_id)
        except Exception:
            log.exception("Sending for webhook %s failed. The sweep will try again.", webhook_id)
            due_at = None
        finally:
            connection.close()
        if due_at:
            wake.wait((due_at - timezone.now()).total_seconds())
            continue
        with _senders_lock:
            if not wake.is_set():
                del _senders[webhook_id]
                return


def _attempt(delivery: Delivery, back_off: tuple[int, ...]) -> None:
    release_connection()  # Receivers that hang must not use up the database's connections.
    began, entry = time.monotonic(), {"at": timezone.now().isoformat()}
    result, retry_after = _post(delivery)
    status, due_at = Delivery.Status.FAILED, None
    if 200 <= result.get("status", 0) < 300:
        status = Delivery.Status.DELIVERED
    elif delivery.attempts < len(back_off) and result.get("status") != 410:
        seconds = max(back_off[delivery.attempts], min(retry_after, 3600))
        status, due_at = Delivery.Status.PENDING, timezone.now() + timedelta(seconds=seconds)
    else:
        log.warning("%s did not take %s; there will be no more attempts.", delivery.webhook, delivery)
    attempts = [*delivery.log, entry | result | {"seconds": round(time.monotonic() - began, 3)}]
    # If the due time has moved, someone has asked for a redelivery or taken over, and their result stands.
    Delivery.objects.filter(pk=delivery.pk, due_at=delivery.due_at).update(
        status=status, due_at=due_at, attempts=delivery.attempts + 1, log=attempts[-LOGGED_ATTEMPTS:]
    )


def _post(delivery: Delivery) -> tuple[dict[str, Any], float]:
    """What to log of one request, and the seconds for which the receiver asks to be left alone."""
    webhook = delivery.webhook
    headers = webhook.headers | signed_headers(delivery.message_id, delivery.body, webhook.secret, timezone.now())
    try:
        reply = outbound.request(
            "POST",
            webhook.url,
            content=delivery.body,
            headers=headers,
            timeout=TIMEOUT,
            max_bytes=10_000,
            truncate=True,
            follow_redirects=False,
        )
    except ToolError as error:
        return {"error": _hidden(str(error), webhook)}, 0
    return {"status": reply.status_code, "text": _hidden(reply.text, webhook)}, outbound.retry_after(reply.headers) or 0


def _hidden(text: str, webhook: Webhook) -> str:
    """The start of a receiver's words, without the credentials that some echo back."""
    for value in filter(None, [webhook.secret, *(value.rpartition(" ")[2] for value in webhook.headers.values())]):
        # A short value, such as a team's name, is hidden only as a word of its own.
        text = re.sub(re.escape(value) if len(value) >= 8 else rf"(?<!\w){re.escape(value)}(?!\w)", "***", text)
    return text[:500]
