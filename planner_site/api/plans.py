"""Making, reading, reviewing and starting plans."""

from functools import partial
from typing import Any

from rest_framework import serializers as fields
from rest_framework.decorators import action

from execution import runs
from planner_site.api.base import Body, Choice, Resource, Waiting, operation
from planner_site.api.idempotency import key_of, once
from planner_site.api.paging import InNamespace, Page, cut
from planner_site.presenters.plans import (
    PLANS,
    STATUSES,
    Cancelled,
    PlanData,
    PlanSummary,
    for_listing,
    present_cancelled,
    present_plan,
    summarise_plans,
)
from planner_site.presenters.runs import RunData
from plans import review
from plans.access import Actor
from plans.errors import Invalid
from plans.importers import FORMATS
from plans.importing import import_plan
from plans.models import Plan
from plans.planning import drafting
from plans.templating import plan_from_template


class PlanFilter(InNamespace):
    status = Choice(STATUSES, required=False, help_text="The plan's own, or that of its latest run.")
    q = fields.CharField(required=False, max_length=200, help_text="Text in the goal.")


class PlanText(Body):
    spec = fields.JSONField(required=False, help_text="A plan, as a JSON object.")
    source = fields.CharField(required=False, trim_whitespace=False, help_text="The text of a plan file.")  # type: ignore[assignment]
    format = Choice(FORMATS, required=False, allow_null=True, help_text="Recognised if left out.")
    namespace = fields.CharField(required=False, allow_null=True, help_text="Without it: `default`, or your first.")


class NewPlan(PlanText):
    goal = fields.CharField(required=False, allow_blank=True, help_text="A goal for the model to draft a plan for.")
    context = fields.CharField(required=False, allow_blank=True, help_text="More for the model to know.")  # type: ignore[assignment]
    tools = fields.ListField(child=fields.CharField(), required=False, help_text="The only tools that it may use.")
    template = fields.CharField(required=False, help_text="A template's name. A `goal` replaces the template's.")


class Versioned(Body):
    version = fields.IntegerField(min_value=0, help_text="The version that you looked at.")


class EditedPlan(Versioned):
    spec = fields.JSONField()


class Verdict(Versioned):
    comment = fields.CharField(required=False, allow_blank=True, max_length=10_000)


class PlanApproval(Verdict):
    waive = fields.ListField(
        child=fields.CharField(), required=False, help_text="Steps whose automatic gate is lifted."
    )
    cap = fields.DecimalField(None, None, required=False, allow_null=True, help_text="A limit in USD for each run.")


class Inputs(Body):
    inputs = fields.DictField(default=None, allow_null=True)


class NewRun(Inputs):
    rehearsal = fields.BooleanField(default=False, help_text="Make the reads, and only show the writes.")
    step = fields.CharField(default="", help_text="Run this step alone, on the latest results of those that it needs.")


def make_plan(by: Actor, namespace: str | None = None, format: str | None = None, **given: Any) -> Plan:
    home = by.namespace(namespace)
    ways = given.keys() & {"goal", "spec", "template", "source"}
    if ways == {"goal"}:
        return drafting.draft_plan(home, by=by, form="ltp" if format == "ltp" else "plan", **given)
    if ways == {"spec"}:
        return review.create_plan(home, given["spec"], by=by)
    if ways == {"source"}:
        return import_plan(home, given["source"], by=by, format=format)
    if ways - {"goal"} == {"template"}:
        return plan_from_template(home, given["template"], by=by, goal=given.get("goal", ""))
    raise Invalid("Give exactly one of goal, spec, template and source.")


class Plans(Resource):
    rows = PLANS

    @operation(query=PlanFilter)
    def list(self, namespace: str = "", status: str = "", q: str = "", **paging: Any) -> Page[PlanSummary]:
        """List plans, the newest first."""
        rows = for_listing(self.listed(namespace), status)
        found, following = cut(self.request, rows.filter(goal__icontains=q) if q else rows, "-created_at", **paging)
        return {"results": summarise_plans(found), "next": following}

    @operation(body=NewPlan, query=Waiting, status=201, idempotent=True)
    def create(self, wait: float, **given: Any) -> PlanData:
        """Make a plan from a goal, a spec, a template or a file's text. A goal is `drafting` at first."""
        return self.drafted(once(self.request, PLANS, partial(make_plan, self.by, **given)), wait)

    @operation(query=Waiting)
    def retrieve(self, wait: float) -> PlanData:
        """Read a plan."""
        return self.drafted(self.found(), wait)

    @operation(body=EditedPlan)
    def update(self, version: int, spec: Any) -> PlanData:
        """Save the next version. It is a draft, and needs approval before it runs."""
        return present_plan(review.edit_plan(self.found(), version, spec, by=self.by))

    @action(["POST"], detail=True)
    @operation(body=PlanApproval)
    def approve(self, **verdict: Any) -> PlanData:
        """Approve exactly this version."""
        return present_plan(review.approve_plan(self.found(), by=self.by, **verdict))

    @action(["POST"], detail=True)
    @operation(body=Verdict)
    def reject(self, **verdict: Any) -> PlanData:
        """Reject this version."""
        return present_plan(review.reject_plan(self.found(), by=self.by, **verdict))

    @action(["POST"], detail=True, url_path="runs")
    @operation(body=NewRun, query=Waiting, status=201, idempotent=True)
    def start(self, inputs: Any, rehearsal: bool, step: str, wait: float) -> RunData:
        """Run the approved version."""
        plan = self.by.find(Plan.objects.only("namespace"), self.kwargs["id"])
        if step and rehearsal:
            raise Invalid("A single step can't be rehearsed.")
        start = partial(runs.run_step, step_id=step) if step else partial(runs.start_run, rehearsal=rehearsal)
        run = start(plan, by=self.by, inputs=inputs, idempotency_key=key_of(self.request))
        return self.settled(run, wait)

    @action(["POST"], detail=True)
    @operation()
    def cancel(self) -> Cancelled:
        """Stop a plan's drafting, and cancel every unfinished run of it."""
        plan = self.found()
        return present_cancelled(plan, runs.cancel_plan(plan, by=self.by))
