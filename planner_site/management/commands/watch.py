"""Follow a run, or a plan's latest, and print the answer."""

from argparse import ArgumentParser
from typing import Any

from planner_site.management.arguments import find_any
from planner_site.management.attending import AttendingCommand
from planner_site.presenters.plans import PLANS, run_of
from planner_site.presenters.runs import RUNS


class Command(AttendingCommand):
    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("id", metavar="PLAN|RUN")
        parser.add_argument("--until-end", action="store_true", help="Stay while others decide its approvals.")

    def handle(self, *args: Any, id: str, until_end: bool, **options: Any) -> None:
        self.conclude(self.attend(run_of(find_any(self.by, id, [PLANS, RUNS])), past_people=until_end))
