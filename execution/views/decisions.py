"""An approval as a card: what it shows, and the form that decides it."""

import json
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django import forms
from django.db.models import Exists, OuterRef, QuerySet
from django.http import QueryDict

from execution.models import Approval, StepRun
from plans.access import Actor
from plans.format.diff import Diff, diff
from plans.format.nesting import shallow
from plans.format.previews import preview
from plans.models import Budget, Role
from plans.templatetags.ui import text

Kind = Approval.Kind
#: In a list, longer values are cut, and then the card can be decided only on its own page.
LISTED_CHARACTERS = 20_000
_BUTTONS = {
    Kind.GATE: ("Approve", "Deny"),
    Kind.QUESTION: ("Send answer", "Decline"),
    Kind.MANUAL: ("Mark as done", "Can't be done"),
    Kind.UNKNOWN: ("It was made", "It wasn't: retry", "Fail the step"),
    Kind.REPLAN: ("Approve the new steps", "Deny"),
    Kind.BUDGET: ("Raise the limit", "Stop the run"),
}


class DecisionForm(forms.Form):
    def __init__(self, approval: Approval, data: QueryDict | None = None) -> None:
        super().__init__(data, auto_id=f"%s-{approval.pk.hex}", use_required_attribute=False)
        self.kind = approval.kind
        schema = approval.schema or {}
        self.options = schema.get("enum") or ([True, False] if schema.get("type") == "boolean" else [])
        answering = data is not None and data.get("decision") == "approve"
        if self.options:
            # Options are any JSON values, so the form names them by position.
            labels = ["Yes" if each is True else "No" if each is False else text(each) for each in self.options]
            choices = list(enumerate(labels))
            self.fields["value"] = forms.ChoiceField(
                label="Your answer", choices=choices, widget=forms.RadioSelect, required=answering
            )
        elif self.kind == Kind.QUESTION:
            self.fields["value"] = _text("Your answer", required=answering)
        elif self.kind == Kind.MANUAL:
            self.fields["value"] = _text("Your report", help_text="Optional. Later steps get it as this step's output.")
        elif self.kind == Kind.UNKNOWN:
            self.fields["value"] = _text(
                "Its result, if it was made", help_text="Optional: JSON or text, for later steps."
            )
        elif self.kind == Kind.BUDGET:
            help = "Leave both empty to double the limit."
            self.fields["max_cost"] = forms.DecimalField(label="New limit in USD", min_value=0, required=False)
            self.fields["max_tokens"] = forms.IntegerField(
                label="New limit in tokens", min_value=0, required=False, help_text=help
            )
        self.fields["comment"] = _text("Comment", rows=1, max_length=10_000)

    def value(self) -> Any:
        """What was entered, as `decide` takes it."""
        entered = self.cleaned_data
        if self.data.get("decision") not in ("approve", "done"):
            return None
        if self.kind == Kind.BUDGET:
            return {
                name: str(entered[name]) for name in ("max_cost", "max_tokens") if entered[name] is not None
            } or None
        if self.options:
            return self.options[int(entered["value"])]
        typed = entered.get("value", "").replace("\r\n", "\n")
        try:
            return shallow(json.loads(typed)) if self.kind == Kind.UNKNOWN else typed or None
        except ValueError, RecursionError:
            return typed or None


def _text(label: str, rows: int = 2, required: bool = False, **options: Any) -> forms.CharField:
    """Always a text area, so that Enter makes a new line and never presses Approve."""
    return forms.CharField(label=label, required=required, widget=forms.Textarea({"rows": rows}), **options)


@dataclass
class Card:
    approval: Approval
    actor: Actor
    whole: bool = False
    posted: QueryDict | None = None

    @cached_property
    def form(self) -> DecisionForm:
        return DecisionForm(self.approval, self.posted)

    @property
    def may_decide(self) -> bool:
        return self.actor.has(Role.APPROVER, self.approval.namespace_id)

    @cached_property
    def arguments(self) -> dict[str, Any]:
        if self.approval.kind not in (Kind.GATE, Kind.UNKNOWN):
            return {}
        return self.approval.args if self.whole else preview(self.approval.args, LISTED_CHARACTERS)

    @property
    def listed_arguments(self) -> list[tuple[str, Any]]:
        return list(self.arguments.items())  # In a template, an argument called `items` would hide the method.

    @property
    def cut(self) -> bool:
        return bool(self.arguments) and self.arguments != self.approval.args

    @property
    def buttons(self) -> list[tuple[str, str]]:
        return list(zip(self.approval.decisions, _BUTTONS[Kind(self.approval.kind)], strict=True))

    @property
    def outcome(self) -> str:
        decision = self.approval.decision
        return {"approve": "approved", "deny": "denied", "retry": "retried", "fail": "failed"}.get(decision, decision)

    @cached_property
    def changes(self) -> Diff | None:
        if (proposed := self.approval.proposed) is None:
            return None
        return diff(proposed.plan.versions.get(number=self.approval.args["from_version"]).spec, proposed.spec)

    @cached_property
    def budget(self) -> Budget | None:
        return (
            Budget.objects.filter(pk=self.approval.args["budget"]).first()
            if self.approval.kind == Kind.BUDGET
            else None
        )


def with_context(rows: QuerySet[Approval]) -> QuerySet[Approval]:
    """Approvals with all that their cards show of other rows."""
    unshown = "run__stored_output", "run__inputs", "run__answer", "run__plan__context"
    tainted = StepRun.objects.filter(run=OuterRef("run"), key=OuterRef("step_id"), untrusted=True)
    rows = rows.select_related("run__plan", "namespace", "decided_by").defer(*unshown)
    return rows.annotate(untrusted=Exists(tainted))
