"""List what waits for a person."""

from argparse import ArgumentParser
from typing import Any

from planner_site.management.arguments import add_namespace, count
from planner_site.management.base import PlannerCommand
from planner_site.presenters.runs import APPROVALS, present_approval
from planner_site.terminal.runs import show_approval


class Command(PlannerCommand):
    def add_arguments(self, parser: ArgumentParser) -> None:
        add_namespace(parser, "Only this namespace's.")
        parser.add_argument("--limit", type=count, default=100)

    def handle(self, *args: Any, namespace: str, limit: int, **options: Any) -> None:
        waiting = self.by.visible(APPROVALS, namespace).filter(decided_at=None).order_by("created_at")[:limit]
        shown = [present_approval(each) for each in waiting]
        self.report(shown, lambda all: "\n\n".join(map(show_approval, all)) or "Nothing waits for a person.")
