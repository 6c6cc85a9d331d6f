"""Run one step of an approved plan and print its output."""

import sys
from argparse import ArgumentParser
from typing import Any

from execution import runs
from planner_site.management.arguments import add_inputs
from planner_site.management.attending import AttendingCommand
from planner_site.presenters.plans import PLANS
from planner_site.presenters.runs import present_single_step
from planner_site.terminal.runs import show_value


class Command(AttendingCommand):
    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("plan")
        parser.add_argument("step")
        add_inputs(parser)

    def handle(self, *args: Any, step: str, **options: Any) -> None:
        plan = self.by.find(PLANS, options["plan"])
        inputs = self.inputs_for(plan, options["input"])
        self.work()
        run = self.attend_own(runs.run_step(plan, step, by=self.by, inputs=inputs))
        result = present_single_step(run)
        if self.json or result["success"]:
            self.report(result, lambda shown: show_value(shown["output"]))
        self.exit_for(run)
        if not result["success"]:
            self.say(f"The step is {result['status']}. {result['error'] or ''}")
            sys.exit(1)
