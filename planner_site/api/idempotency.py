"""`Idempotency-Key`: a call that is sent again makes nothing new."""

import json
from collections.abc import Callable
from datetime import timedelta
from typing import Any

from django.db import transaction
from django.db.models import Model, QuerySet
from django.utils import timezone
from django.utils.crypto import salted_hmac

from plans.errors import Conflict, Invalid
from plans.format.problems import Problem
from plans.models import Receipt

KEPT = timedelta(days=1)


def key_of(request: Any) -> str:
    key = request.headers.get("Idempotency-Key", "")
    if len(key) > 255 or not key.isprintable():
        raise Invalid(Problem("A key is at most 255 printable characters.", field="Idempotency-Key"))
    return key


def once[M: Model](request: Any, rows: QuerySet[M], make: Callable[[], M]) -> M:
    """Make something, or find what this key made before. A refused call leaves the key unused."""
    if not (key := key_of(request)):
        return make()
    body = _digest(request.data)
    with transaction.atomic():
        Receipt.objects.filter(created_at__lt=timezone.now() - KEPT).delete()
        # A second call in flight waits here, on the unique constraint, until the first has committed.
        receipt, first = Receipt.objects.get_or_create(
            user=request.user, key=_digest([request.path, key]), defaults={"request": body}
        )
        if first:
            made = make()
            Receipt.objects.filter(pk=receipt.pk).update(made=str(made.pk))
            return made
    if receipt.request != body:
        raise Conflict(Problem("This key was already used with another body.", field="Idempotency-Key"))
    return request.auth.find(rows, receipt.made)


def _digest(value: Any) -> str:
    # Keyed, because a body may hold a webhook's secret.
    return salted_hmac("receipts", json.dumps(value, sort_keys=True), algorithm="sha256").hexdigest()
