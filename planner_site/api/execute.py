"""Goal to result in one call."""

import time
from functools import partial
from typing import Any, TypedDict

from rest_framework import serializers as fields

from execution.models import Run
from execution.unattended import approve_and_run, require_self_approval
from execution.waiting import wait_for_plan
from planner_site.api.base import LONGEST_WAIT, Resource, Waiting, operation
from planner_site.api.idempotency import once
from planner_site.api.plans import Inputs, NewPlan, make_plan
from planner_site.following import follow_run
from planner_site.presenters.plans import PLANS, PlanData, present_plan
from planner_site.presenters.runs import RunData, present_run, steps_executed


class Execution(TypedDict):
    success: bool
    result: Any
    steps_executed: int
    error: str | None
    plan: PlanData
    run: RunData | None


class Goal(NewPlan, Inputs):
    pass


class WaitingLong(Waiting):
    wait = fields.FloatField(min_value=0, default=LONGEST_WAIT, help_text="The most seconds to wait in all.")


class Execute(Resource):
    @operation(body=Goal, query=WaitingLong, idempotent=True)
    def create(self, inputs: Any, wait: float, **given: Any) -> Execution:
        """Draft, approve and run in one call. It takes a token that may approve, and gates still hold."""
        deadline = time.monotonic() + wait
        require_self_approval(self.by.namespace(given.get("namespace")), self.by)  # Before drafting costs anything.
        plan = wait_for_plan(once(self.request, PLANS, partial(make_plan, self.by, **given)), wait, self.hung_up)
        shown = present_plan(plan)
        if shown["errors"] or not shown["spec"]:
            error = " ".join(each["message"] for each in shown["errors"]) or "The plan is still being drafted."
            return {"success": False, "result": None, "steps_executed": 0, "error": error, "plan": shown, "run": None}
        run = approve_and_run(plan, by=self.by, inputs=inputs)
        run = follow_run(run, None, deadline - time.monotonic(), self.hung_up)
        ended, success = present_run(run), run.status == Run.Status.COMPLETED
        return {
            "success": success,
            "result": (ended["answer"] or ended["output"]) if success else None,
            "steps_executed": steps_executed(run),
            "error": None if success else run.error or f"The run is {run.status}: {ended['url']}",
            "plan": present_plan(PLANS.get(pk=plan.pk)),
            "run": ended,
        }
