"""Cancel a run, or every unfinished run of a plan."""

from argparse import ArgumentParser
from typing import Any

from execution import runs
from execution.models import Run
from planner_site.management.arguments import find_any
from planner_site.management.base import PlannerCommand
from planner_site.presenters.plans import PLANS, present_cancelled
from planner_site.presenters.runs import RUNS
from plans.format.previews import short
from plans.models import Plan

_STATES = {True: "is cancelled", False: "stops once its steps in flight end"}


class Command(PlannerCommand):
    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("id", metavar="PLAN|RUN")

    def handle(self, *args: Any, id: str, **options: Any) -> None:
        found = find_any(self.by, id, [PLANS, RUNS])
        drafting = found.status == Plan.Status.DRAFTING
        stopped = (
            [runs.cancel_run(found, by=self.by)] if isinstance(found, Run) else runs.cancel_plan(found, by=self.by)
        )
        lines = [f"Run {short(run.pk)} {_STATES[run.status in Run.ENDED]}." for run in stopped]
        lines += ["The drafting is stopped."] if drafting else []
        self.report(present_cancelled(found, stopped), lambda _: "\n".join(lines) or "It has no unfinished run.")
