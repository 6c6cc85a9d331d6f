"""Draft a plan for a goal, or start one from a template."""

from argparse import ArgumentParser
from typing import Any

from planner_site.management.arguments import add_namespace
from planner_site.management.attending import AttendingCommand
from plans.templating import plan_from_template


class Command(AttendingCommand):
    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("goal", nargs="?", default="")
        parser.add_argument("--context", default="", help="More for the model to know.")
        parser.add_argument("--template", help="Start from this template, with no model. See `planner templates`.")
        add_namespace(parser)

    def handle(self, *args: Any, goal: str, context: str, template: str, **options: Any) -> None:
        namespace = self.by.namespace(options["namespace"])
        if not template:
            return self.present(self.plan_from(goal, namespace, context))
        return self.present(plan_from_template(namespace, template, by=self.by, goal=goal))
