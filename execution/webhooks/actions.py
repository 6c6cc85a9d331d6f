"""Making, changing and removing webhooks. All of it takes the role admin: a webhook sees the whole namespace."""

import json
import re
from collections.abc import Mapping, Sequence

from django.db import transaction
from django.utils import timezone

from execution.models import Delivery, Webhook
from execution.webhooks.filters import clean_filters
from execution.webhooks.outbox import nudge_senders, step_listeners
from execution.webhooks.signing import OWN_HEADERS, signing_key
from plans import outbound
from plans.access import Actor
from plans.errors import Conflict, Invalid
from plans.events import audit
from plans.format.footprint import host_of
from plans.format.problems import Problem
from plans.models import Namespace, Role
from plans.tools import ToolError

_HEADER_NAME = re.compile(r"[A-Za-z0-9!#$%&'*+.^_`|~-]{1,100}")
_HEADER_VALUE = re.compile(r"[ -~]{0,4000}")


def create_webhook(
    namespace: Namespace,
    url: str,
    *,
    by: Actor,
    events: Sequence[str] | None = None,
    secret: str = "",
    headers: Mapping[str, str] | None = None,
    enabled: bool = True,
) -> Webhook:
    by.require(Role.ADMIN, namespace.pk)
    webhook = Webhook(namespace=namespace, created_by=by.user, enabled=enabled)
    revise(webhook, url=url, events=events or (), secret=secret or "", headers=headers or {})
    _save(webhook, "created", by)
    return webhook


def update_webhook(
    webhook: Webhook,
    *,
    by: Actor,
    url: str | None = None,
    events: Sequence[str] | None = None,
    secret: str | None = None,
    headers: Mapping[str, str] | None = None,
    enabled: bool | None = None,
) -> Webhook:
    """Change what is given. An empty secret or empty headers remove them."""
    by.require(Role.ADMIN, webhook.namespace_id)
    revise(webhook, url=url, events=events, secret=secret, headers=headers)
    webhook.enabled = webhook.enabled if enabled is None else enabled
    _save(webhook, "changed", by)
    return webhook


@transaction.atomic
def delete_webhook(webhook: Webhook, *, by: Actor) -> None:
    by.require(Role.ADMIN, webhook.namespace_id)
    audit(webhook.namespace_id, "webhook.deleted", f"{webhook} was deleted.", by=by, webhook_id=webhook.pk)
    webhook.delete()


@transaction.atomic
def redeliver(delivery: Delivery, *, by: Actor) -> Delivery:
    """Send it again now, under the same id and with a fresh round of retries."""
    by.require(Role.ADMIN, delivery.webhook.namespace_id)
    if not delivery.webhook.enabled:
        raise Conflict(f"{delivery.webhook} is disabled.")
    delivery.status, delivery.attempts, delivery.due_at = Delivery.Status.PENDING, 0, timezone.now()
    delivery.save(update_fields=["status", "attempts", "due_at"])
    nudge_senders()
    return delivery


def revise(
    webhook: Webhook,
    *,
    url: str | None,
    events: Sequence[str] | None,
    secret: str | None,
    headers: Mapping[str, str] | None,
) -> None:
    """Check the values that are given and put them on the webhook, unsaved."""
    if url is not None:
        url = _clean_url(url.strip())
        # Otherwise an admin who never knew their values could have them sent to a host of their own.
        if headers is None and webhook.headers and host_of(url) != host_of(webhook.url):
            message = "To move a webhook to another host, enter its headers again or remove them."
            raise Invalid(Problem(message, field="headers"))
        webhook.url = url
    if events is not None:
        webhook.events = clean_filters(events)
    if secret is not None:
        webhook.secret = _clean_secret(secret)
    if headers is not None:
        webhook.stored_headers = json.dumps(_clean_headers(headers)) if headers else ""


@transaction.atomic
def _save(webhook: Webhook, verb: str, by: Actor) -> None:
    webhook.save()
    transaction.on_commit(step_listeners.cache_clear)
    audit(webhook.namespace_id, f"webhook.{verb}", f"{webhook} was {verb}.", by=by, webhook_id=webhook.pk)


def _clean_url(url: str) -> str:
    if len(url) > 2000 or not url.isprintable() or " " in url:
        raise Invalid(Problem("A URL has at most 2,000 characters, and no spaces.", field="url"))
    try:
        if outbound.parse_url(url).userinfo:
            raise outbound.Blocked("Put credentials in a header, where they are encrypted, not in the URL.")
        outbound.addresses(url)
    except outbound.Blocked as error:
        raise Invalid(Problem(str(error), field="url")) from None
    except ToolError:
        pass  # The receiver's name may not exist yet. Every delivery checks its address again.
    return url


def _clean_secret(secret: str) -> str:
    if len(secret) > 1000 or not secret.isprintable():
        raise Invalid(Problem("A secret is one line of at most 1,000 characters.", field="secret"))
    try:
        usable = not secret or bool(signing_key(secret))
    except ValueError:
        usable = False
    if not usable:
        raise Invalid(Problem("After whsec_ comes the key in base64.", field="secret"))
    return secret


def _clean_headers(headers: Mapping[str, str]) -> dict[str, str]:
    if len(headers) > 50:
        raise Invalid(Problem("A webhook has at most 50 headers.", field="headers"))
    for name, value in headers.items():
        if not _HEADER_NAME.fullmatch(name):
            raise Invalid(Problem("A header's name is one word, such as X-Team.", field="headers"))
        if name.lower() in OWN_HEADERS:
            raise Invalid(Problem(f"Planner sets {name} itself.", field="headers"))
        if not isinstance(value, str) or not _HEADER_VALUE.fullmatch(value):
            raise Invalid(
                Problem(f"The value of {name} must be one line of up to 4,000 ASCII characters.", field="headers")
            )
    return {name: value.strip() for name, value in headers.items()}
