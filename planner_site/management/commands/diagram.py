"""Print a plan as a Mermaid diagram."""

from argparse import ArgumentParser
from typing import Any

from planner_site.management.base import PlannerCommand
from planner_site.presenters.insight import present_diagram
from planner_site.presenters.plans import PLANS


class Command(PlannerCommand):
    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("plan")

    def handle(self, *args: Any, plan: str, **options: Any) -> None:
        self.report({"mermaid": present_diagram(self.by.find(PLANS, plan))}, "{mermaid}".format_map)
