"""Have the model find another way to finish a plan's latest run after a step failed."""

from argparse import ArgumentParser
from typing import Any

from execution import repairs
from planner_site.management.arguments import find_any
from planner_site.management.attending import AttendingCommand
from planner_site.presenters.plans import PLANS, run_of
from planner_site.presenters.runs import RUNS


class Command(AttendingCommand):
    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("id", metavar="PLAN|RUN")
        parser.add_argument("step", help="The step that failed.")
        parser.add_argument("--reason", default="", help="More for the model to know.")

    def handle(self, *args: Any, id: str, step: str, reason: str, **options: Any) -> None:
        run = run_of(find_any(self.by, id, [PLANS, RUNS]))
        self.work()
        seen = run.last_seq
        self.conclude(self.attend(repairs.request_replan(run, by=self.by, reason=reason, step_id=step), seen))
