"""What `approve` and `deny` share."""

import sys
from abc import ABC, abstractmethod
from argparse import ArgumentParser
from typing import Any

from execution import approvals
from execution.models import Approval, Run
from planner_site.management.arguments import find_any
from planner_site.management.attending import AttendingCommand
from planner_site.presenters.plans import PLANS, present_plan
from planner_site.presenters.runs import APPROVALS, present_approval, present_run
from planner_site.terminal.runs import show_answer
from plans import review
from plans.models import Plan


class DecidingCommand(AttendingCommand, ABC):
    @abstractmethod
    def on_plan(self, plan: Plan, version: int, options: dict[str, Any]) -> Plan: ...

    @abstractmethod
    def verdict(self, approval: Approval, options: dict[str, Any]) -> tuple[str, Any]:
        """The decision and its value."""

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("id", metavar="PLAN|APPROVAL")
        parser.add_argument(
            "--if-version", type=int, metavar="N", help="Refuse if the plan has moved on from this version."
        )
        parser.add_argument("--comment", default="", help="Why, for the audit trail.")

    def handle(self, *args: Any, id: str, **options: Any) -> None:
        found = find_any(self.by, id, [PLANS, APPROVALS])
        if isinstance(found, Plan):
            version = review.version_of(found).number if options["if_version"] is None else options["if_version"]
            decided = present_plan(self.on_plan(found, version, options))
            self.report(decided, "Version {version} of “{goal}” is {status}.".format_map)
            return
        decision, value = self.verdict(found, options)
        seen = found.run.last_seq
        self.work()
        approval = approvals.decide(found, decision, by=self.by, value=value, comment=options["comment"])
        self.report(present_approval(approval), "Decided: {decision}.".format_map)
        # Without a server, the run goes on only for as long as this command stays.
        run = self.attend(found.run, seen)
        if run.status == Run.Status.COMPLETED and not self.json:
            self.report(present_run(run, steps=False), show_answer)
        else:
            self.explain(run)
        if run.status == Run.Status.FAILED and decision not in ("deny", "fail"):
            sys.exit(1)
