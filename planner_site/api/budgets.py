"""Limits, and the ledger that they are held against."""

from typing import Any

from rest_framework import serializers as fields
from rest_framework.decorators import action

from execution import usage
from execution.models import Run
from planner_site.api.base import Body, Choice, Resource, operation
from planner_site.api.library import OneNamespace
from planner_site.api.paging import InNamespace, Page, page
from planner_site.presenters.spending import (
    BudgetData,
    ChargeData,
    UsageData,
    present_budget,
    present_charge,
    present_usage,
)
from plans import budgets
from plans.models import Budget, Charge, Plan


class Limits(Body):
    max_cost = fields.DecimalField(None, None, required=False, allow_null=True, help_text="USD.")
    max_tokens = fields.IntegerField(required=False, allow_null=True)


class NewBudget(Limits):
    namespace = fields.CharField(default="", allow_null=True, help_text="Without it or a plan: `default`.")
    plan = fields.CharField(default="", allow_null=True)
    period = Choice(Budget.Period.values, required=False, help_text="Without it: `total`.")


class Scope(InNamespace):
    plan = fields.CharField(required=False)
    run = fields.CharField(required=False)


class Period(OneNamespace):
    days = fields.IntegerField(default=30, help_text="How many days, today included.")


class Scoped(Resource):
    def scoped(self, namespace: str, plan: str, run: str) -> Any:
        if run:
            return self.rows.filter(run_id=self.by.find(Run.objects.all(), run).pk)
        return self.rows.filter(plan=self.by.find(Plan.objects.all(), plan)) if plan else self.listed(namespace)


class Budgets(Scoped):
    rows = Budget.objects.select_related("namespace")

    @operation(query=Scope)
    def list(self, namespace: str = "", plan: str = "", run: str = "", **paging: Any) -> Page[BudgetData]:
        """List the budgets of namespaces and plans, or a run's own."""
        rows = self.scoped(namespace, plan, run)
        return page(self.request, rows if run else rows.filter(run_id=None), present_budget, **paging)

    @operation(body=NewBudget, status=201)
    def create(self, namespace: str, plan: str, **limits: Any) -> BudgetData:
        """Set the budget of a plan or a namespace for a period, replacing the one that it had."""
        chosen = self.by.find(Plan.objects.all(), plan) if plan else None
        return present_budget(
            budgets.set_budget(by=self.by, namespace=self.by.namespace(namespace), plan=chosen, **limits)
        )

    @operation()
    def retrieve(self) -> BudgetData:
        """Read a budget, with what is spent in its present period."""
        return present_budget(self.found())

    @operation(status=204)
    def destroy(self) -> None:
        """Remove a budget."""
        budgets.delete_budget(self.found(), by=self.by)

    @action(["POST"], detail=True, url_path="raise")
    @operation(body=Limits)
    def raise_limits(self, **limits: Any) -> BudgetData:
        """Raise a budget's limits. With neither given, they are doubled."""
        return present_budget(budgets.raise_budget(self.found().pk, by=self.by, **limits))


class Charges(Scoped):
    rows = Charge.objects.all()

    @operation(query=Scope)
    def list(self, namespace: str = "", plan: str = "", run: str = "", **paging: Any) -> Page[ChargeData]:
        """List model calls with their cost, the newest first."""
        return page(self.request, self.scoped(namespace, plan, run), present_charge, "-created_at", **paging)


class Usage(Resource):
    @operation(query=Period)
    def list(self, namespace: str, days: int) -> UsageData:
        """Report a namespace's spending and how its runs went."""
        return present_usage(usage.Usage(self.by.namespace(namespace), days))
