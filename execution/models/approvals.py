"""Anything that waits for a person."""

from typing import Self
from uuid import uuid4

from django.conf import settings
from django.db import models
from django.utils import timezone

from execution.models.runs import Run
from plans.models import Namespace, PlanVersion
from plans.models.fields import JsonText, SafeText


class ApprovalQuerySet(models.QuerySet["Approval"]):
    def open(self) -> Self:
        return self.filter(decided_at=None)

    def close(self) -> None:
        """Close the open ones, which nobody needs to decide any more."""
        self.open().update(decision="closed", decided_at=timezone.now())


class Approval(models.Model):
    """What it shows never changes: if a step's arguments do, a new approval opens."""

    class Kind(models.TextChoices):
        GATE = "gate"
        QUESTION = "question"
        MANUAL = "manual"
        UNKNOWN = "unknown"
        REPLAN = "replan"
        BUDGET = "budget"

    id = models.UUIDField(primary_key=True, default=uuid4, editable=False)
    namespace = models.ForeignKey(Namespace, models.PROTECT, related_name="approvals", db_index=False)
    run = models.ForeignKey(Run, models.CASCADE, related_name="approvals")
    kind = models.CharField(max_length=16, choices=Kind)
    step_id = models.TextField(blank=True, help_text="The step's place in the run; empty if it is about the run.")
    tool = models.TextField(blank=True)
    reason = SafeText(help_text="Why it waits, or the question.")
    args = JsonText(default=dict, blank=True, help_text="The exact values that will be sent, with secrets masked.")
    digest = models.CharField(max_length=64, blank=True)
    schema = JsonText(null=True, blank=True, help_text="What an answer must fit.")
    proposed = models.ForeignKey(PlanVersion, models.PROTECT, null=True, blank=True, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)
    expires_at = models.DateTimeField(null=True, blank=True)

    decision = models.CharField(max_length=16, blank=True, help_text="A person's decision, or expired or closed.")
    value = JsonText(null=True, blank=True)
    comment = SafeText(blank=True)
    decided_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, blank=True, related_name="+")
    decided_at = models.DateTimeField(null=True, blank=True, help_text="Empty while it is open.")

    objects = ApprovalQuerySet.as_manager()

    class Meta:
        indexes = [
            models.Index(fields=["namespace", "decided_at", "created_at"]),
            models.Index(
                fields=["expires_at"], condition=models.Q(decided_at__isnull=True), name="approvals_that_expire"
            ),
        ]

    def __str__(self) -> str:
        return f"{self.kind} {self.step_id}".strip()

    def get_absolute_url(self) -> str:
        return f"/approvals/{self.pk}/"

    @property
    def decisions(self) -> tuple[str, ...]:
        return ("done", "retry", "fail") if self.kind == self.Kind.UNKNOWN else ("approve", "deny")
