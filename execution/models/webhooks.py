"""Webhooks and their outbox."""

import json

from django.conf import settings
from django.db import models
from django.utils import timezone

from plans.format.footprint import host_of
from plans.models import Namespace
from plans.models.fields import EncryptedText, JsonText


class Webhook(models.Model):
    """Change it through `execution.webhooks`, which checks it."""

    namespace = models.ForeignKey(Namespace, models.CASCADE, related_name="webhooks")
    url = models.CharField("URL", max_length=2000)
    events = JsonText(default=list, help_text="Event types, families such as approval.*, or * for all.")
    secret = EncryptedText(blank=True)
    stored_headers = EncryptedText(blank=True, help_text="JSON.")
    enabled = models.BooleanField(default=True, help_text="While it is off, new events are not kept for it.")
    created_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        # The rest of the URL is often a credential, and this goes into the audit trail.
        return f"Webhook {self.pk} to {host_of(self.url)}"

    @property
    def headers(self) -> dict[str, str]:
        return json.loads(self.stored_headers or "{}")


class Delivery(models.Model):
    """One event on its way to one webhook."""

    class Status(models.TextChoices):
        PENDING = "pending"
        DELIVERED = "delivered"
        FAILED = "failed"

    # No foreign-key check: deleting a webhook must not fail the transaction in which the engine records an event.
    webhook = models.ForeignKey(Webhook, models.CASCADE, related_name="deliveries", db_constraint=False)
    message_id = models.CharField(max_length=40, help_text="The webhook-id header, the same in every attempt.")
    event_type = models.CharField(max_length=40)
    body = models.TextField()
    status = models.CharField(max_length=16, choices=Status, default=Status.PENDING)
    attempts = models.PositiveIntegerField(default=0)
    log = JsonText(default=list, help_text="Each attempt: at, seconds, and the reply's status and text, or an error.")
    due_at = models.DateTimeField("next attempt", null=True, blank=True)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        verbose_name_plural = "deliveries"
        indexes = [
            models.Index(
                fields=["webhook", "due_at"], condition=models.Q(due_at__isnull=False), name="deliveries_that_are_due"
            )
        ]

    def __str__(self) -> str:
        return f"{self.event_type} {self.message_id}"

    @property
    def result(self) -> str:
        """How the latest attempt went."""
        last = self.log[-1] if self.log else {"error": "Not sent yet."}
        return last.get("error") or f"The receiver answered {last['status']}."
