"""Budgets and what was spent."""

from collections.abc import Sequence
from typing import Any, TypedDict

from django.db.models import Sum

from execution.usage import Usage
from planner_site.presenters.plans import PlanSummary, summarise_plans
from planner_site.presenters.values import Time
from plans.models import Budget, Charge


class BudgetData(TypedDict):
    id: int
    scope: str
    namespace: str
    plan: str | None
    run: str | None
    period: str
    max_cost: float | None
    max_tokens: int | None
    spent_cost: float
    spent_tokens: int


class ChargeData(TypedDict):
    """One model call. While it is `reserved` the figures are the most that it can cost."""

    plan_id: str | None
    run_id: str | None
    step_id: str | None
    model: str
    tokens: int
    cost: float
    priced: bool
    estimated: bool
    reserved: bool
    created_at: Time


class Spend(TypedDict):
    cost: float
    tokens: int
    calls: int


class DaySpend(Spend):
    day: str


class ModelSpend(Spend):
    model: str


class PlanSpend(Spend):
    plan_id: str | None
    goal: str | None


class SlowStep(TypedDict):
    plan_id: str
    step: str
    tool: str
    mean_seconds: float
    longest_seconds: float
    calls: int


class UsageData(Spend):
    by_day: list[DaySpend]
    by_model: list[ModelSpend]
    by_plan: list[PlanSpend]
    unpriced_calls: int
    runs: dict[str, int]
    success_rate: float | None
    slowest_steps: list[SlowStep]


class PlanHistory(PlanSummary):
    step_count: int
    total_cost: float


def present_budget(budget: Budget) -> BudgetData:
    return {
        "id": budget.pk,
        "scope": budget.scope,
        "namespace": budget.namespace.name,
        "plan": str(budget.plan_id) if budget.plan_id else None,
        "run": str(budget.run_id) if budget.run_id else None,
        "period": str(budget.period),
        "max_cost": None if budget.max_cost is None else float(budget.max_cost),
        "max_tokens": budget.max_tokens,
        "spent_cost": float(budget.spent_cost),
        "spent_tokens": budget.spent_tokens,
    }


def present_charge(charge: Charge) -> ChargeData:
    return {
        "plan_id": str(charge.plan_id) if charge.plan_id else None,
        "run_id": str(charge.run_id) if charge.run_id else None,
        "step_id": charge.step or None,
        "model": charge.model,
        "tokens": charge.tokens,
        "cost": float(charge.cost),
        "priced": charge.priced,
        "estimated": charge.estimated,
        "reserved": charge.held_until is not None,
        "created_at": charge.created_at.isoformat(),
    }


def present_usage(usage: Usage) -> UsageData:
    def spend(*rows: dict[str, Any]) -> Spend:
        cost, tokens, calls = (sum(row[name] for row in rows) for name in ("cost", "tokens", "calls"))
        return {"cost": float(cost), "tokens": tokens, "calls": calls}

    days, outcomes = usage.by_day(), usage.outcomes()
    return {
        **spend(*days),
        "by_day": [{"day": row["day"].isoformat(), **spend(row)} for row in days],
        "by_model": [{"model": row["model"], **spend(row)} for row in usage.by_model()],
        "by_plan": [
            {"plan_id": row["plan_id"] and str(row["plan_id"]), "goal": row["goal"], **spend(row)}
            for row in usage.by_plan()
        ],
        "unpriced_calls": usage.unpriced_calls(),
        "runs": outcomes["runs"],
        "success_rate": outcomes["success_rate"],
        "slowest_steps": [
            {
                "plan_id": str(row["plan_id"]),
                "step": row["step"],
                "tool": row["tool"],
                "mean_seconds": row["mean"],
                "longest_seconds": row["longest"],
                "calls": row["calls"],
            }
            for row in usage.slowest_steps()
        ],
    }


def present_history(plans: Sequence[Any]) -> list[PlanHistory]:
    """Plans from `for_listing`, with all that drafting and running each has cost."""
    charges = Charge.objects.settled().filter(plan__in=[plan.pk for plan in plans])
    costs = dict(charges.values_list("plan_id").annotate(Sum("cost")))
    return [
        {**summary, "step_count": summary["steps"], "total_cost": float(costs.get(plan.pk, 0))}
        for plan, summary in zip(plans, summarise_plans(plans), strict=True)
    ]
