"""The form of a schedule. It only parses: the actions do the checking."""

from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

from django import forms

from execution.models import ScheduledPlan


class WallClock(forms.DateTimeField):
    """A time in the schedule's zone, which Django would take to be in the server's."""

    widget = forms.DateTimeInput(attrs={"type": "datetime-local"}, format="%Y-%m-%dT%H:%M")

    def to_python(self, value: Any) -> datetime | None:
        try:
            return datetime.fromisoformat(value.strip()) if value else None
        except ValueError:
            raise forms.ValidationError("Give a date and a time, such as 2030-12-31 09:00.") from None


class TimingForm(forms.Form):
    once = forms.ChoiceField(
        label="It runs", choices=[("", "Repeatedly"), ("yes", "Once")], required=False, widget=forms.RadioSelect
    )
    cron = forms.CharField(
        required=False,
        help_text="Minute, hour, day of month, month and weekday. Pick an example, or write your own.",
        widget=forms.TextInput(attrs={"class": "mono", "list": "crons", "autocomplete": "off", "spellcheck": "false"}),
    )
    at = WallClock(label="Date and time", required=False)
    timezone = forms.CharField(
        label="Time zone", widget=forms.TextInput(attrs={"list": "zones", "spellcheck": "false"})
    )

    def values(self) -> dict[str, Any]:
        """Arguments for an action, without the one of `cron` and `at` that the page hides."""
        values = dict(self.cleaned_data)
        return values | ({"cron": ""} if values.pop("once") else {"at": None})

    def clean(self) -> None:
        if self.cleaned_data.get("once") and not self.cleaned_data.get("at") and "at" not in self.errors:
            self.add_error("at", "Give a date and a time.")


class ScheduleForm(TimingForm):
    name = forms.CharField(required=False, help_text="Optional. Without one it goes by its goal.")
    goal = forms.CharField(
        help_text="The model drafts a new plan for it each time.", widget=forms.Textarea(attrs={"rows": 3})
    )
    unattended = forms.BooleanField(
        label="Run the draft without review if it only reads",
        required=False,
        help_text="A draft that writes anything always waits for an approver.",
    )
    missed = forms.ChoiceField(label="If Planner was down at the time", choices=ScheduledPlan.Missed)
    overlap = forms.ChoiceField(label="If the previous run hasn't ended", choices=ScheduledPlan.Overlap)

    def __init__(self, data: Any, schedule: ScheduledPlan, *, may_leave_unattended: bool) -> None:
        initial = {name: getattr(schedule, name, "") for name in self.base_fields}
        if schedule.at:
            initial |= {"once": "yes", "at": schedule.at.astimezone(ZoneInfo(schedule.timezone)).replace(tzinfo=None)}
        super().__init__(data, initial=initial)
        if schedule.plan:
            del self.fields["goal"], self.fields["unattended"]
        elif not may_leave_unattended:
            self.initial["unattended"] = False
            self.fields["unattended"].disabled = True
            self.fields["unattended"].help_text = "You can't approve your own plans here, so every draft will wait."
