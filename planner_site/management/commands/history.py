"""List recent plans with their progress and cost."""

from argparse import ArgumentParser
from typing import Any

from planner_site.management.arguments import add_namespace, count
from planner_site.management.base import PlannerCommand
from planner_site.presenters.plans import PLANS, for_listing
from planner_site.presenters.spending import present_history
from planner_site.terminal.plans import last_run
from planner_site.terminal.text import table
from plans.format.previews import short
from plans.money import usd


class Command(PlannerCommand):
    def add_arguments(self, parser: ArgumentParser) -> None:
        add_namespace(parser, "Only this namespace's.")
        parser.add_argument("--limit", type=count, default=20)

    def handle(self, *args: Any, namespace: str, limit: int, **options: Any) -> None:
        plans = present_history(list(for_listing(self.by.visible(PLANS, namespace))[:limit]))
        rows = [
            (
                short(each["id"]),
                each["created_at"][:16].replace("T", " "),
                each["status"],
                last_run(each),
                usd(each["total_cost"]),
                each["goal"],
            )
            for each in plans
        ]
        self.report(plans, lambda _: table(["id", "created (UTC)", "status", "last run", "cost", "goal"], rows))
