"""Plans and their immutable versions."""

from functools import cached_property
from typing import Any
from uuid import uuid4

from django.conf import settings
from django.db import models
from django.utils import timezone

from plans.format.graph import Graph
from plans.format.spec import parse
from plans.models.accounts import Namespace
from plans.models.fields import JsonText, SafeText


class Plan(models.Model):
    class Status(models.TextChoices):
        DRAFTING = "drafting"
        DRAFT = "draft"
        APPROVED = "approved"
        REJECTED = "rejected"
        FAILED = "failed"

    id = models.UUIDField(primary_key=True, default=uuid4, editable=False)
    namespace = models.ForeignKey(Namespace, models.PROTECT, related_name="plans", db_index=False)
    goal = SafeText()
    context = SafeText(blank=True, help_text="What the author told the model besides the goal.")
    status = models.CharField(max_length=16, choices=Status, default=Status.DRAFT)
    current = models.ForeignKey(
        "PlanVersion", models.SET_NULL, null=True, related_name="+", help_text="The version under review or approved."
    )
    error = SafeText(blank=True, help_text="Why the last drafting failed.")
    created_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        indexes = [
            models.Index(fields=["namespace", "-created_at"]),
            models.Index(fields=["namespace", "status", "-created_at"]),
        ]

    def __str__(self) -> str:
        return self.goal[:80]

    def get_absolute_url(self) -> str:
        return f"/plans/{self.pk}/"


class PlanVersion(models.Model):
    class Origin(models.TextChoices):
        WRITTEN = "written"
        DRAFTED = "drafted"
        IMPORTED = "imported"
        TEMPLATE = "template"
        EDITED = "edited"
        REVISED = "revised"
        OPTIMISED = "optimised"
        REPLANNED = "replanned"

    plan = models.ForeignKey(Plan, models.CASCADE, related_name="versions", db_index=False)
    number = models.PositiveIntegerField()
    spec = JsonText()
    errors = JsonText(default=list, blank=True, help_text="What stands in the way of approval.")
    step_count = models.PositiveIntegerField(default=0)
    origin = models.CharField(max_length=16, choices=Origin)
    note = SafeText(blank=True, help_text="The instruction or reason behind this version.")
    source = SafeText(blank=True, help_text="The text that an imported plan was compiled from.")
    source_format = models.CharField(max_length=16, blank=True)
    source_lines = JsonText(default=dict, blank=True, help_text="The line in the source of each step.")
    created_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)

    # The approval, which is written once.
    approved_at = models.DateTimeField(null=True, blank=True)
    approved_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, blank=True, related_name="+")
    waivers = JsonText(default=list, blank=True, help_text="Steps whose automatic gate the approver lifted.")
    cost_cap = models.DecimalField(
        max_digits=20, decimal_places=10, null=True, blank=True, help_text="The approver's limit in USD for each run."
    )

    class Meta:
        constraints = [models.UniqueConstraint(fields=["plan", "number"], name="version_numbers_are_unique")]

    def __str__(self) -> str:
        return f"Version {self.number}"

    def save(self, *args: Any, **kwargs: Any) -> None:
        if not self._state.adding:
            raise TypeError("A version is immutable: save a new one.")
        super().save(*args, **kwargs)

    @cached_property
    def graph(self) -> Graph:
        """Raises `FormatError` or `BadReference` for a draft too broken to have one."""
        return Graph(parse(self.spec))


class Step(models.Model):
    """One node of a version, as a row to search. The version's `spec` is what runs."""

    version = models.ForeignKey(PlanVersion, models.CASCADE, related_name="steps")
    name = models.CharField(max_length=64)
    tool = SafeText(blank=True)
    description = SafeText(blank=True)

    def __str__(self) -> str:
        return self.name
