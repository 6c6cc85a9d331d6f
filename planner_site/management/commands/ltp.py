"""Have the model write an LTP program for a goal, or read one from a file, and run it."""

from argparse import ArgumentParser
from typing import Any

from planner_site.management.arguments import add_inputs, add_namespace, add_yes
from planner_site.management.attending import AttendingCommand


class Command(AttendingCommand):
    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("what", metavar="GOAL|FILE")
        parser.add_argument("--dry-run", action="store_true", help="Show the program and its plan, and run nothing.")
        add_yes(parser)
        add_inputs(parser)
        add_namespace(parser)

    def handle(self, *args: Any, what: str, namespace: str, dry_run: bool, **options: Any) -> None:
        plan = self.plan_from(what, self.by.namespace(namespace), form="ltp")
        if plan.current and plan.current.source:
            self.say(f"{plan.current.source.rstrip()}\n")
        if dry_run:
            self.present(plan)
        else:
            self.review_and_run(plan, options["input"], options["yes"])
