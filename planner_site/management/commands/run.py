"""Plan a goal or read a plan file, show the plan, ask, run it and print the answer."""

from argparse import ArgumentParser
from typing import Any

from planner_site.management.arguments import add_inputs, add_namespace, add_yes
from planner_site.management.attending import AttendingCommand


class Command(AttendingCommand):
    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("what", metavar="GOAL|FILE", help="A goal in words, a plan file, or - for stdin.")
        add_yes(parser)
        parser.add_argument("--context", default="", help="More for the model to know.")
        add_inputs(parser)
        add_namespace(parser)

    def handle(self, *args: Any, what: str, namespace: str, context: str, **options: Any) -> None:
        plan = self.plan_from(what, self.by.namespace(namespace), context)
        self.review_and_run(plan, options["input"], options["yes"])
