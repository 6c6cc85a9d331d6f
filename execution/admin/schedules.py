"""Schedules in the admin. It saves through the same actions as the pages, so it refuses the same things."""

from typing import Any

from django import forms
from django.contrib import admin, messages
from django.db import transaction
from django.db.models import QuerySet
from django.http import HttpRequest

from execution.models import ScheduledPlan
from execution.schedules import create_schedule, delete_schedule, describe, set_enabled, update_schedule
from plans.access import Actor
from plans.admin.base import ActionAdmin, administered
from plans.errors import Refusal
from plans.models import Plan
from plans.views.kit import actor_of, refusals_on

_WORK = ["name", "namespace", "plan", "inputs", "goal", "unattended"]
_TIMING = ["cron", "at", "timezone", "missed", "overlap", "enabled"]


class ScheduleAdminForm(forms.ModelForm):
    by: Actor

    class Meta:
        model = ScheduledPlan
        fields = [*_WORK, *_TIMING]
        widgets = {"inputs": forms.Textarea(attrs={"rows": 3}), "goal": forms.Textarea(attrs={"rows": 3})}
        help_texts = {"plan": "Its present version is pinned.", "inputs": "For a plan: its inputs, as JSON."}

    def clean(self) -> None:
        if self.errors:
            return
        with refusals_on(self), transaction.atomic():
            try:
                self.carry_out()
            except Refusal as refusal:
                raise Refusal(*refusal.problems) from None  # A lack of rights too belongs on the form.
            transaction.set_rollback(True)

    def carry_out(self) -> ScheduledPlan:
        if self.instance._state.adding:
            return create_schedule(by=self.by, **self.cleaned_data)
        return update_schedule(
            self.instance, by=self.by, **{name: self.cleaned_data[name] for name in self.changed_data}
        )

    def _post_clean(self) -> None:
        """The action has checked everything, and the model's own checks would only say it again."""


@admin.register(ScheduledPlan)
class ScheduleAdmin(ActionAdmin):
    form = ScheduleAdminForm
    list_display = ["__str__", "namespace", "when", "enabled", "next_run_at", "last_run_at", "run_count"]
    list_filter = ["namespace", "enabled", "missed", "overlap"]
    list_select_related = ["namespace", "version"]
    search_fields = ["name", "goal", "plan__goal", "cron"]
    ordering = ["-created_at"]
    actions = ["enable", "disable"]

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> Any:
        return ["namespace", "plan", "version", "created_by", "next_run_at", "last_run_at", "run_count"] if obj else []

    def get_fieldsets(self, request: HttpRequest, obj: Any = None) -> Any:
        state = [("State", {"fields": self.get_readonly_fields(request, obj)[2:]})] if obj else []
        return [("What", {"fields": _WORK}), ("When", {"fields": _TIMING}), *state]

    def get_form(self, request: HttpRequest, obj: Any = None, change: bool = False, **kwargs: Any) -> Any:
        form: Any = super().get_form(request, obj, change, **kwargs)
        form.by = actor_of(request)
        return form

    def formfield_for_foreignkey(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        if db_field.name == "plan":
            plans = Plan.objects.filter(namespace__in=administered(request), status=Plan.Status.APPROVED)
            kwargs["queryset"] = plans.filter(pk__in=plans.order_by("-created_at")[:200]).order_by("-created_at")
        return super().formfield_for_foreignkey(db_field, request, **kwargs)

    def when(self, schedule: ScheduledPlan) -> str:
        return describe(schedule)

    def save_form(self, request: HttpRequest, form: Any, change: bool) -> Any:
        return form.carry_out()

    def save_model(self, *args: Any) -> None:
        """`save_form` has saved it."""

    def save_related(self, *args: Any) -> None:
        """It has no related rows to edit."""

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        return [f"{schedule}, with its history" for schedule in objs], {"schedules": len(objs)}, set(), []

    def delete_model(self, request: HttpRequest, obj: ScheduledPlan) -> None:
        delete_schedule(obj, by=actor_of(request))

    @admin.action(description="Enable the selected schedules")
    def enable(self, request: HttpRequest, schedules: QuerySet[ScheduledPlan]) -> None:
        for schedule in schedules:
            try:
                set_enabled(schedule, True, by=actor_of(request))
            except Refusal as refusal:
                self.message_user(request, f"{schedule}: {refusal}", messages.ERROR)

    @admin.action(description="Disable the selected schedules")
    def disable(self, request: HttpRequest, schedules: QuerySet[ScheduledPlan]) -> None:
        for schedule in schedules:
            set_enabled(schedule, False, by=actor_of(request))
