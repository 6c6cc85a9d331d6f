"""Plans that run on a cron or at one time."""

from datetime import datetime
from functools import partial
from typing import Any

from django.conf import settings
from rest_framework import serializers as fields
from rest_framework.decorators import action

from execution import schedules
from execution.models import ScheduledPlan
from execution.schedules.actions import clean_timing
from execution.schedules.firing import fire_now
from planner_site.api.base import Body, Choice, Query, Resource, operation
from planner_site.api.idempotency import once
from planner_site.api.paging import InNamespace, Page, Paged, page
from planner_site.presenters.automation import (
    ScheduleData,
    SlotData,
    TimingData,
    present_schedule,
    present_slot,
    present_timing,
)
from plans.models import Plan


class TimeAsWritten(fields.DateTimeField):
    """A time without an offset is in the schedule's zone, not the server's."""

    def enforce_timezone(self, value: datetime) -> datetime:
        return value


class ScheduleFields(Body):
    name = fields.CharField(required=False, allow_blank=True)
    goal = fields.CharField(required=False, allow_null=True, help_text="In place of a plan: draft one each time.")
    inputs = fields.DictField(required=False, allow_null=True)
    cron = fields.CharField(required=False, allow_null=True, help_text="Minute, hour, day of month, month, weekday.")
    at = TimeAsWritten(required=False, allow_null=True, help_text="In place of a cron: the one time to run.")
    timezone = fields.CharField(required=False, allow_null=True, help_text="Such as Europe/Paris.")
    missed = Choice(ScheduledPlan.Missed.values, required=False)
    overlap = Choice(ScheduledPlan.Overlap.values, required=False)
    unattended = fields.BooleanField(required=False, help_text="Run a goal's draft without review if it only reads.")
    enabled = fields.BooleanField(required=False)


class NewSchedule(ScheduleFields):
    plan = fields.CharField(required=False, help_text="An approved plan. Its present version is pinned.")
    namespace = fields.CharField(required=False, help_text="For a goal.")


class ScheduleChange(ScheduleFields):
    repin = fields.BooleanField(required=False, help_text="Move on to the plan's present approved version.")


class Timing(Query):
    cron = fields.CharField(default="")
    at = TimeAsWritten(default=None)
    timezone = fields.CharField(default=lambda: settings.TIME_ZONE)


class Schedules(Resource):
    rows = ScheduledPlan.objects.select_related("namespace", "version")

    @operation(query=InNamespace)
    def list(self, namespace: str = "", **paging: Any) -> Page[ScheduleData]:
        """List schedules, the newest first."""
        return page(self.request, self.listed(namespace), present_schedule, "-created_at", **paging)

    @operation(body=NewSchedule, status=201, idempotent=True)
    def create(self, plan: str = "", namespace: str = "", **rest: Any) -> ScheduleData:
        """Schedule an approved plan, or a goal."""
        chosen = self.by.find(Plan.objects.all(), plan) if plan else None
        make = partial(
            schedules.create_schedule, by=self.by, plan=chosen, namespace=self.by.namespace(namespace), **rest
        )
        return present_schedule(once(self.request, self.rows, make))

    @operation()
    def retrieve(self) -> ScheduleData:
        """Read a schedule, with its next five times."""
        return present_schedule(self.found())

    @operation(body=ScheduleChange)
    def partial_update(self, **changes: Any) -> ScheduleData:
        """Change, enable or disable a schedule. From then on it acts with your rights."""
        if changes.keys() == {"enabled"}:  # Whoever may not make it work may still stop it.
            return present_schedule(schedules.set_enabled(self.found(), changes["enabled"], by=self.by))
        return present_schedule(schedules.update_schedule(self.found(), by=self.by, **changes))

    @operation(status=204)
    def destroy(self) -> None:
        """Delete a schedule. Its runs stay."""
        schedules.delete_schedule(self.found(), by=self.by)

    @action(["GET"], detail=False)
    @operation(query=Timing)
    def preview(self, **timing: Any) -> TimingData:
        """Say a cron or a time in words, with its next five times. Nothing is saved."""
        clean_timing(schedule := ScheduledPlan(**timing))
        return present_timing(schedule)

    @action(["POST"], detail=True)
    @operation(status=201)
    def run(self) -> SlotData:
        """Do now what the schedule does. Its next time doesn't move."""
        return present_slot(fire_now(self.found(), by=self.by))

    @action(["GET"], detail=True)
    @operation(query=Paged)
    def history(self, **paging: Any) -> Page[SlotData]:
        """List what happened at each of its times, the latest first."""
        return page(self.request, self.found().slots.all(), present_slot, "-due_at", **paging)
