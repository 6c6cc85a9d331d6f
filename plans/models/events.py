"""The live feed and the audit trail."""

from typing import Any, Self

from django.db import models
from django.db.models.base import ModelState
from django.utils import timezone

from plans.models.accounts import Namespace
from plans.models.fields import JsonText, SafeText

BULK = ("plan.started", "plan.completed", "step.started", "step.completed")
#: All but the bulk of the trail. A filter that says so, in just these words, gets an index of the rest.
#: It has no IN, whose parameters SQLite doesn't hold against an index's condition.
NOTABLE = ~models.Q(models.Q(*(("type", type) for type in BULK), _connector="OR"), actor="", message="")


class Event(models.Model):
    # No foreign-key checks: the trail outlives what it speaks of, and every step writes here.
    namespace = models.ForeignKey(Namespace, models.DO_NOTHING, db_constraint=False, db_index=False, related_name="+")
    plan_id = models.UUIDField(null=True, blank=True)
    run_id = models.UUIDField(null=True, blank=True)
    seq = models.PositiveIntegerField(null=True, blank=True, help_text="1, 2, 3… within a run.")
    type = models.CharField(max_length=40)
    step_id = models.TextField(blank=True)
    actor = models.CharField(max_length=150, blank=True, help_text="Who did it; empty if Planner did.")
    message = SafeText(blank=True)
    data = JsonText(default=dict, blank=True)
    timestamp = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["run_id", "seq"], name="event_numbers_are_unique")]
        indexes = [
            models.Index(fields=["namespace", "-id"]),
            models.Index(fields=["namespace", "-id"], condition=NOTABLE, name="notable_events"),
            models.Index(fields=["plan_id"], condition=models.Q(run_id__isnull=True), name="events_of_a_plan"),
        ]

    def __str__(self) -> str:
        return self.type

    @classmethod
    def of(cls, **columns: Any) -> Self:
        """An unsaved event from all its columns but the id, in a fraction of the constructor's time."""
        event = cls.__new__(cls)
        event.__dict__.update(columns, id=None, _state=ModelState())
        return event

    def as_dict(self) -> dict[str, Any]:
        """The form that the API, the websocket and webhooks send."""
        return {
            "seq": self.seq or self.pk,
            "type": self.type,
            "plan_id": self.plan_id and str(self.plan_id),
            "run_id": self.run_id and str(self.run_id),
            "step_id": self.step_id or None,
            "actor": self.actor or None,
            "message": self.message,
            "data": self.data,
            "timestamp": self.timestamp.isoformat(),
        }
