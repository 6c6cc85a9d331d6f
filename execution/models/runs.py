"""Runs and their steps."""

from collections.abc import Sequence
from decimal import Decimal
from functools import cached_property
from typing import Any
from uuid import uuid4

from django.conf import settings
from django.db import models
from django.utils import timezone

from execution import outputs
from execution.rules.records import top_of
from plans.format.previews import short
from plans.models import Namespace, Plan, PlanVersion
from plans.models.fields import JsonText, SafeText, money


class Recorded(models.Model):
    """What a run and a step both end with."""

    stored_output = models.TextField(blank=True, help_text="JSON, or the name of the file that holds it.")
    error = SafeText(blank=True)
    cost = money(default=Decimal(0))
    tokens = models.BigIntegerField(default=0)
    started_at = models.DateTimeField(null=True, blank=True)
    finished_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        abstract = True

    @cached_property
    def output(self) -> Any:
        return outputs.decode(self.stored_output)

    @property
    def seconds(self) -> float | None:
        return (self.finished_at - self.started_at).total_seconds() if self.finished_at and self.started_at else None


def _earlier_version(help_text: str) -> models.ForeignKey[PlanVersion | None, PlanVersion | None]:
    return models.ForeignKey(
        PlanVersion, models.PROTECT, null=True, blank=True, db_index=False, related_name="+", help_text=help_text
    )


class Run(Recorded):
    class Status(models.TextChoices):
        QUEUED = "queued"
        RUNNING = "running"
        WAITING = "waiting"
        PAUSED = "paused"
        COMPLETED = "completed"
        FAILED = "failed"
        CANCELLED = "cancelled"

    BUSY = (Status.QUEUED, Status.RUNNING)
    ENDED = (Status.COMPLETED, Status.FAILED, Status.CANCELLED)

    id = models.UUIDField(primary_key=True, default=uuid4, editable=False)
    namespace = models.ForeignKey(Namespace, models.PROTECT, related_name="runs", db_index=False)
    plan = models.ForeignKey(Plan, models.PROTECT, related_name="runs", db_index=False)
    version = models.ForeignKey(PlanVersion, models.PROTECT, related_name="runs", help_text="A replan moves it on.")
    approved_version = _earlier_version("The last version that a person approved, once a replan has gone past it.")
    written_version = _earlier_version("The version that the first replan started from, whose authors are the run's.")
    status = models.CharField(max_length=16, choices=Status, default=Status.QUEUED)
    inputs = JsonText(default=dict, blank=True)
    answer = SafeText(blank=True)
    rehearsal = models.BooleanField(default=False, help_text="Reads are made; writes are only shown.")
    only_step = models.CharField(max_length=64, blank=True, help_text="The one step that this run executes.")
    rerun_of = models.UUIDField(null=True, blank=True, help_text="The run whose results this one reuses.")
    idempotency_key = models.CharField(max_length=255, blank=True)
    created_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, db_index=False, related_name="+"
    )
    created_at = models.DateTimeField(default=timezone.now)

    request = models.CharField(max_length=16, blank=True, help_text="pause, cancel or fail, once steps in flight end.")
    replan_reason = SafeText(blank=True, help_text="Set while a replan that someone asked for is outstanding.")
    replans = models.PositiveIntegerField(default=0)
    last_seq = models.PositiveIntegerField(default=0, help_text="The last event; every change to a run adds one.")
    lease_number = models.PositiveIntegerField(default=0)
    worker = models.CharField(max_length=100, blank=True, help_text="Who holds the lease.")
    due_at = models.DateTimeField(
        null=True, blank=True, help_text="When a worker may next take it: a timer or the lease's end."
    )

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["plan", "idempotency_key"], condition=~models.Q(idempotency_key=""), name="one_run_per_key"
            )
        ]
        indexes = [
            models.Index(fields=["due_at"], condition=models.Q(due_at__isnull=False), name="runs_that_are_due"),
            models.Index(fields=["namespace", "-created_at"]),
            models.Index(fields=["namespace", "status", "-created_at"]),
            models.Index(fields=["plan", "-created_at"]),
        ]

    def __str__(self) -> str:
        return f"Run {short(self.pk)}"

    def get_absolute_url(self) -> str:
        return f"/runs/{self.pk}/"

    def steps(self, only: Sequence[str] = ()) -> list[StepRun]:
        """Every step in the plan's order, each followed by its items and inner steps.

        A step gets its row when something first happens to it; until then it is here as an unsaved `pending` one.
        `only` names the columns to read, for a list that needs no outputs.
        """
        rows: dict[str, list[StepRun]] = {step["id"]: [] for step in self.version.spec["steps"]}
        for row in (self.step_runs.only(*only) if only else self.step_runs).order_by("pk"):
            rows.setdefault(row.top, []).append(row)
        listed = []
        for step in self.version.spec["steps"]:
            if not any(row.key == step["id"] for row in rows[step["id"]]):
                listed.append(StepRun(run=self, key=step["id"], step=step["id"], tool=step.get("tool") or ""))
            listed += sorted(rows.pop(step["id"]), key=lambda row: row.place)
        return listed + [row for replaced in rows.values() for row in replaced]


class StepRun(Recorded):
    """`error` also holds the reason for a skip."""

    class Status(models.TextChoices):
        PENDING = "pending"
        RUNNING = "running"
        WAITING = "waiting"
        COMPLETED = "completed"
        FAILED = "failed"
        SKIPPED = "skipped"
        CANCELLED = "cancelled"
        REPLACED = "replaced"
        UNKNOWN = "unknown"

    # Rows are written only under the run's lease, which proves that the run exists.
    run = models.ForeignKey(Run, models.CASCADE, related_name="step_runs", db_index=False, db_constraint=False)
    key = models.TextField(help_text="The step's place in the run: orders, orders[2], deploy[0].check.")
    step = models.CharField(max_length=64, help_text="The step's id in the plan.")
    tool = models.TextField(blank=True)
    status = models.CharField(max_length=16, choices=Status, default=Status.PENDING)
    mark = models.CharField(max_length=16, blank=True, help_text="What the status means for the rest of the run.")
    args = JsonText(null=True, blank=True, help_text="As resolved, with secrets masked and very long values cut.")
    untrusted = models.BooleanField(default=False)
    wrote = models.BooleanField(default=False, help_text="It has written outside the run's folder, or may have.")
    attempts = models.PositiveIntegerField(default=0)
    failures = models.PositiveIntegerField(default=0)
    approved_digest = models.CharField(max_length=64, blank=True, help_text="The call that passed this step's gate.")
    due_at = models.DateTimeField(null=True, blank=True, help_text="The end of a back-off or a wait.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["run", "key"], name="one_row_per_step")]

    def __str__(self) -> str:
        return self.key

    @property
    def top(self) -> str:
        return top_of(self.key)

    @property
    def place(self) -> list[int]:
        """The item numbers in the key, to sort by."""
        return [int(part.partition("]")[0]) for part in self.key.split("[")[1:]]
