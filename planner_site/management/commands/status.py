"""Show a plan and its latest run, or one run."""

from argparse import ArgumentParser
from typing import Any

from execution.models import Run
from planner_site.management.arguments import find_any
from planner_site.management.base import PlannerCommand
from planner_site.presenters.plans import PLANS, report_plan
from planner_site.presenters.runs import RUNS, present_run
from planner_site.terminal.plans import show_status
from planner_site.terminal.runs import show_steps


class Command(PlannerCommand):
    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("id", metavar="PLAN|RUN")

    def handle(self, *args: Any, id: str, **options: Any) -> None:
        found = find_any(self.by, id, [PLANS, RUNS])
        if isinstance(found, Run):
            self.report(present_run(found), show_steps)
        else:
            self.report(report_plan(found), show_status)
