"""Schedules, and what happened at each of their times."""

from uuid import uuid4

from django.conf import settings
from django.db import models
from django.utils.timezone import now

from execution.models.runs import Run
from plans.models import Namespace, Plan, PlanVersion
from plans.models.fields import JsonText, SafeText


class ScheduledPlan(models.Model):
    """Runs a pinned version, or drafts a plan from a goal. Change it through `execution.schedules`, which checks it."""

    class Missed(models.TextChoices):
        SKIP = "skip", "Skip it"
        RUN_ONCE = "run_once", "Run once, late"

    class Overlap(models.TextChoices):
        SKIP = "skip", "Skip this time"
        ALLOW = "allow", "Start another"

    id = models.UUIDField(primary_key=True, default=uuid4, editable=False)
    namespace = models.ForeignKey(Namespace, models.PROTECT, related_name="schedules")
    name = models.CharField(max_length=100, blank=True, help_text="Empty: the goal.")
    plan = models.ForeignKey(Plan, models.PROTECT, null=True, blank=True, related_name="schedules")
    version = models.ForeignKey(
        PlanVersion, models.PROTECT, null=True, blank=True, related_name="+", help_text="The approved version it runs."
    )
    inputs = JsonText(default=dict, blank=True)
    goal = SafeText(blank=True, help_text="In place of a plan: what the model drafts a new plan for each time.")
    unattended = models.BooleanField(
        default=True, help_text="Run a draft without review if it only reads. This takes an approver."
    )

    cron = models.CharField(max_length=200, blank=True, help_text="Minute, hour, day of month, month, weekday.")
    at = models.DateTimeField(null=True, blank=True, help_text="In place of a cron: the one time to run.")
    timezone = models.CharField("time zone", max_length=64, default="UTC", help_text="Such as Europe/Paris.")
    missed = models.CharField(
        max_length=16, choices=Missed, default=Missed.SKIP, help_text="If Planner was down at the time."
    )
    overlap = models.CharField(
        max_length=16, choices=Overlap, default=Overlap.SKIP, help_text="If the previous run hasn't ended."
    )
    enabled = models.BooleanField(default=True)

    next_run_at = models.DateTimeField(null=True, blank=True, db_index=True, help_text="Empty when disabled or over.")
    last_run_at = models.DateTimeField(null=True, blank=True)
    run_count = models.PositiveIntegerField(default=0)
    last_slot = models.ForeignKey(
        "Slot", models.SET_NULL, null=True, blank=True, related_name="+", help_text="The latest that began any work."
    )
    created_by = models.ForeignKey(
        settings.AUTH_USER_MODEL,
        models.SET_NULL,
        null=True,
        related_name="+",
        verbose_name="acts as",
        help_text="Whoever saved it last. It has the rights that they have when it fires.",
    )
    # A deleted user also leaves `created_by` empty, and must not turn into the operator.
    by_operator = models.BooleanField(default=False)
    created_at = models.DateTimeField(default=now)

    class Meta:
        verbose_name = "schedule"
        constraints = [
            models.CheckConstraint(
                condition=models.Q(cron="", at__isnull=False) | (~models.Q(cron="") & models.Q(at__isnull=True)),
                name="a_cron_or_one_time",
            )
        ]

    def __str__(self) -> str:
        return self.name or (self.version.spec["goal"] if self.version else self.goal)[:80]

    def get_absolute_url(self) -> str:
        return f"/schedules/{self.pk}/"


class Slot(models.Model):
    """One time at which a schedule was due."""

    class Outcome(models.TextChoices):
        STARTED = "started"
        DRAFTING = "drafting"
        REVIEW = "review", "Left for review"
        SKIPPED = "skipped"
        MISSED = "missed"
        FAILED = "failed"

    schedule = models.ForeignKey(ScheduledPlan, models.CASCADE, related_name="slots", db_index=False)
    due_at = models.DateTimeField()
    outcome = models.CharField(max_length=16, choices=Outcome)
    late = models.BooleanField(default=False, help_text="It makes up for a time at which Planner was down.")
    detail = SafeText(blank=True)
    plan = models.ForeignKey(Plan, models.SET_NULL, null=True, blank=True, related_name="+", help_text="Its draft.")
    run = models.ForeignKey(Run, models.SET_NULL, null=True, blank=True, related_name="slots")
    created_at = models.DateTimeField(default=now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["schedule", "due_at"], name="one_firing_per_slot")]
        indexes = [models.Index(fields=["outcome"], condition=models.Q(outcome="drafting"), name="slots_that_draft")]

    def __str__(self) -> str:
        return f"{self.due_at:%Y-%m-%d %H:%M} {self.outcome}"
