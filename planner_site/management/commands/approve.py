"""Approve a plan, or something that a run waits for."""

from argparse import ArgumentParser
from typing import Any

from execution.models import Approval
from planner_site.management.arguments import amount, typed
from planner_site.management.deciding import DecidingCommand
from plans import review
from plans.errors import Invalid
from plans.models import Plan


class Command(DecidingCommand):
    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument(
            "--waive", action="append", default=[], metavar="STEP", help="Lift this step's automatic gate."
        )
        parser.add_argument("--cap", type=amount, metavar="USD", help="A limit for each run of the plan.")
        parser.add_argument("--value", help="The answer to a question, or the result of a manual step.")
        parser.add_argument("--as", dest="outcome", choices=["done", "retry"], help="For a write that was cut off.")

    def on_plan(self, plan: Plan, version: int, options: dict[str, Any]) -> Plan:
        return review.approve_plan(
            plan, version, by=self.by, comment=options["comment"], waive=options["waive"], cap=options["cap"]
        )

    def verdict(self, approval: Approval, options: dict[str, Any]) -> tuple[str, Any]:
        if approval.kind == Approval.Kind.UNKNOWN and not options["outcome"]:
            raise Invalid("This write was cut off. Find out whether it was made, then give --as done or --as retry.")
        value = None if options["value"] is None else typed(options["value"], approval.schema)
        return options["outcome"] or "approve", value
