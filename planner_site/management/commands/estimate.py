"""Estimate a run's tokens, cost and time."""

from argparse import ArgumentParser
from typing import Any

from planner_site.management.base import PlannerCommand
from planner_site.presenters.insight import EstimateData, present_estimate
from planner_site.presenters.plans import PLANS
from planner_site.terminal.text import table
from plans.money import usd


class Command(PlannerCommand):
    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("plan")

    def handle(self, *args: Any, plan: str, **options: Any) -> None:
        self.report(present_estimate(self.by.find(PLANS, plan)), _show)


def _show(estimate: EstimateData) -> str:
    def cost(amount: float) -> str:
        return usd(amount) if estimate["priced"] else "unknown"

    parts: list[Any] = [*estimate["breakdown"], estimate["answer"], {**estimate, "id": "(all)", "tool": ""}]
    rows = [
        (
            part["id"],
            part["tool"],
            f"{likely['tokens']:,}",
            cost(likely["cost"]),
            cost(part["worst"]["cost"]),
            f"{likely['seconds']:.1f}",
        )
        for part in parts
        if part and (likely := part["likely"])
    ]
    return table(["step", "tool", "tokens", "cost", "at worst", "seconds"], rows)
