"""Run an approved plan and print the answer."""

from argparse import ArgumentParser
from typing import Any

from execution import runs
from planner_site.management.arguments import add_inputs
from planner_site.management.attending import AttendingCommand
from planner_site.presenters.plans import PLANS


class Command(AttendingCommand):
    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("plan")
        parser.add_argument("--rehearse", action="store_true", help="Make the reads, and only show the writes.")
        add_inputs(parser)

    def handle(self, *args: Any, rehearse: bool, **options: Any) -> None:
        plan = self.by.find(PLANS, options["plan"])
        inputs = self.inputs_for(plan, options["input"])
        self.work()
        self.conclude(self.attend_own(runs.start_run(plan, by=self.by, inputs=inputs, rehearsal=rehearse)))
