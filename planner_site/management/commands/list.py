"""List plans, the newest first."""

from argparse import ArgumentParser
from typing import Any

from planner_site.management.arguments import add_namespace, count
from planner_site.management.base import PlannerCommand
from planner_site.presenters.plans import PLANS, STATUSES, for_listing, summarise_plans
from planner_site.terminal.plans import show_plans


class Command(PlannerCommand):
    def add_arguments(self, parser: ArgumentParser) -> None:
        add_namespace(parser, "Only this namespace's.")
        parser.add_argument("--status", choices=STATUSES, help="The plan's own, or that of its latest run.")
        parser.add_argument("--limit", type=count, default=100)

    def handle(self, *args: Any, namespace: str, status: str, limit: int, **options: Any) -> None:
        plans = list(for_listing(self.by.visible(PLANS, namespace), status)[: limit + 1])
        self.report(summarise_plans(plans[:limit]), show_plans)
        if len(plans) > limit:
            self.say(f"These are the newest {limit}; --limit shows more.")
