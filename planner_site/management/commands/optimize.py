"""Drop needless ordering from a plan, and show its critical path.

If there is anything to drop, the result is the plan's next version, which needs approval.
"""

from argparse import ArgumentParser
from typing import Any

from planner_site.management.base import PlannerCommand
from planner_site.presenters.insight import Optimised, present_optimised
from planner_site.presenters.plans import PLANS
from plans import review
from plans.optimising import optimise_plan


class Command(PlannerCommand):
    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("plan")

    def handle(self, *args: Any, **options: Any) -> None:
        plan = self.by.find(PLANS, options["plan"])
        self.report(present_optimised(plan, optimise_plan(plan, review.version_of(plan).number, by=self.by)), _show)


def _show(found: Optimised) -> str:
    saved = f"Saved version {found['plan']['version']}, a draft, without needless ordering."
    return "\n".join(
        [
            saved if found["changed"] else "No step waits needlessly, so the plan is unchanged.",
            *(f"Stage {number}: {', '.join(group)}" for number, group in enumerate(found["parallel_groups"], 1)),
            f"Critical path: {' → '.join(found['critical_path'])}",
            f"Expected time: {found['seconds']:.1f} s, against {found['serial_seconds']:.1f} s one by one",
            *(f"Bottleneck {each['step']}: {each['reason']}" for each in found["bottlenecks"]),
            *(f"The same call: {', '.join(names)}" for names in found["duplicates"]),
        ]
    )
