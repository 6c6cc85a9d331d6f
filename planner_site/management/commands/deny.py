"""Reject a plan, or deny something that a run waits for."""

from typing import Any

from execution.models import Approval
from planner_site.management.deciding import DecidingCommand
from plans import review
from plans.models import Plan


class Command(DecidingCommand):
    def on_plan(self, plan: Plan, version: int, options: dict[str, Any]) -> Plan:
        return review.reject_plan(plan, version, by=self.by, comment=options["comment"])

    def verdict(self, approval: Approval, options: dict[str, Any]) -> tuple[str, Any]:
        return approval.decisions[-1], None
