"""Run only a worker, which drives runs, drafts plans and sends webhooks."""

from typing import Any

from planner_site.management.base import PlannerCommand
from planner_site.server import background


class Command(PlannerCommand):
    reports = False

    def handle(self, *args: Any, **options: Any) -> None:
        background.require_broker()
        with background.worker() as engine:
            print(f"Worker {engine.name} is ready.", flush=True)
            background.until_signalled()
            background.stop_at_next_signal()
        background.leave()
