"""Budgets and their ledger."""

from typing import Any

from django import forms
from django.contrib import admin
from django.contrib.admin.widgets import ForeignKeyRawIdWidget
from django.db.models import QuerySet
from django.http import HttpRequest

from plans.admin.base import NamespaceAdmin, ReadOnlyAdmin, run_link
from plans.budgets import set_budget
from plans.budgets.ledger import limits_of
from plans.models import Budget, Charge
from plans.money import exact_usd
from plans.views.kit import actor_of

SETTABLE = ("namespace", "plan", "period", "max_cost", "max_tokens")


class BudgetForm(forms.ModelForm):
    class Meta:
        help_texts = {"plan": "Empty: the whole namespace."}

    def clean(self) -> dict[str, Any]:
        super().clean()
        given = self.cleaned_data
        if not self.errors and given["max_cost"] is None and given["max_tokens"] is None:
            raise forms.ValidationError("Give a limit in USD, in tokens or both.")
        if not self.errors and self.instance.pk is None:
            if given["plan"] and given["plan"].namespace != given["namespace"]:
                self.add_error("plan", "That plan is in another namespace.")
            elif Budget.objects.filter(run_id=None, **{n: given[n] for n in ("namespace", "plan", "period")}).exists():
                self.add_error("period", "There is already such a budget; change that one.")
        return given


class OfferedRawId(ForeignKeyRawIdWidget):
    """Django's own widget names whatever row an id is given for, in any namespace."""

    choices: Any

    def label_and_url_for_value(self, value: Any) -> tuple[str, str]:
        label, url = super().label_and_url_for_value(value)
        return (label, url) if url and self.choices.queryset.filter(pk=value).exists() else ("", "")


@admin.register(Budget)
class BudgetAdmin(NamespaceAdmin):
    """A run's own budget is raised where the run waits, so it isn't listed here."""

    form = BudgetForm
    fields = SETTABLE
    raw_id_fields = ["plan"]
    list_display = ["__str__", "namespace", "plan", "limit", "spent"]
    list_filter = ["namespace", "period"]
    list_select_related = ["namespace", "plan"]
    search_fields = ["namespace__name", "plan__goal"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Budget]:
        return super().get_queryset(request).filter(run_id=None)

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> list[str]:
        return ["namespace", "plan", "period"] if obj else []

    def formfield_for_foreignkey(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        if db_field.name in self.raw_id_fields:
            kwargs["widget"] = OfferedRawId(db_field.remote_field, self.admin_site)
        return super().formfield_for_foreignkey(db_field, request, **kwargs)

    def limit(self, budget: Budget) -> str:
        return limits_of(budget)

    def spent(self, budget: Budget) -> str:
        return f"{exact_usd(budget.spent_cost)} and {budget.spent_tokens:,} tokens ({budget.used:.0%})"

    def save_model(self, request: HttpRequest, obj: Budget, form: Any, change: bool) -> None:
        # Saving the row itself would overwrite what calls have spent since the form was opened.
        obj.pk = set_budget(by=actor_of(request), **{name: getattr(obj, name) for name in SETTABLE}).pk


@admin.register(Charge)
class ChargeAdmin(ReadOnlyAdmin):
    list_display = ["created_at", "namespace", "model", run_link, "step", "tokens", "amount"]
    list_filter = ["namespace", "estimated", "priced"]
    list_select_related = ["namespace"]
    fields = ["created_at", "namespace", "plan_id", "run_id", "step", "model", "tokens", "output_tokens", "amount"]
    search_fields = ["model", "^run_id"]
    ordering = ["-pk"]

    @admin.display(description="cost")
    def amount(self, charge: Charge) -> str:
        state = " (reserved)" if charge.held_until else " (estimated)" if charge.estimated else ""
        return (exact_usd(charge.cost) if charge.priced else "unpriced") + state
