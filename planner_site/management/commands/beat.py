"""Run only beat, which fires schedules and sweeps for work that is due."""

from typing import Any

from planner_site.management.base import PlannerCommand
from planner_site.server import background


class Command(PlannerCommand):
    reports = False

    def handle(self, *args: Any, **options: Any) -> None:
        background.require_broker()
        with background.beat():
            print("Beat is ready.", flush=True)
            background.until_signalled()
