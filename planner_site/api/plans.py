"""Making, reading and reviewing plans."""

from typing import Any

from rest_framework import serializers as fields
from rest_framework.decorators import action

from planner_site.api.base import Body, Resource, operation
from planner_site.presenters.plans import PlanData, present_plan
from plans import review
from plans.models import Plan


class NewPlan(Body):
    namespace = fields.CharField(required=False)
    spec = fields.JSONField()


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


class Plans(Resource):
    rows = Plan.objects.select_related("namespace", "current")

    @operation(body=NewPlan, status=201)
    def create(self, spec: Any, namespace: str | None = None) -> PlanData:
        """Make a plan."""
        return present_plan(review.create_plan(self.by.namespace(namespace), spec, by=self.by))

    @operation()
    def retrieve(self) -> PlanData:
        """Read a plan."""
        return present_plan(self.found())

    @operation(body=EditedPlan)
    def update(self, version: int, spec: Any) -> PlanData:
        """Save the next version, as a draft."""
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
