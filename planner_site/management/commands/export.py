"""Print a plan as a file that imports to the same plan."""

from argparse import ArgumentParser
from typing import Any

from planner_site.management.base import PlannerCommand
from planner_site.presenters.exports import EXPORTS, export
from planner_site.presenters.plans import PLANS
from planner_site.terminal.text import plain


class Command(PlannerCommand):
    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("plan")
        parser.add_argument("--format", choices=list(EXPORTS), default="yaml")

    def handle(self, *args: Any, plan: str, format: str, **options: Any) -> None:
        text = export(self.by.find(PLANS, plan), "json" if self.json else format)
        self.stdout.write(plain(text) if self.stdout.isatty() else text)
