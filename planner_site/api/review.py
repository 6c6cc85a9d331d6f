"""What helps to review and improve a plan."""

from typing import Any, TypedDict

from django.http import HttpResponse
from rest_framework import serializers as fields
from rest_framework.decorators import action

from planner_site.api.base import Body, Choice, Query, Resource, Waiting, operation
from planner_site.api.library import OneNamespace
from planner_site.api.paging import InNamespace, Page, Paged, page, whole
from planner_site.api.plans import PlanText, Versioned
from planner_site.presenters import insight
from planner_site.presenters.exports import EXPORTS, export
from planner_site.presenters.plans import (
    PLANS,
    DiffData,
    PlanData,
    Validity,
    VersionData,
    VersionSummary,
    present_diff,
    present_plan,
    present_validity,
    present_version,
    summarise_version,
)
from planner_site.presenters.runs import EventData, present_event
from plans import learning, review
from plans.editor.saving import adopt_version
from plans.errors import Invalid
from plans.importing import validate_source
from plans.models import Event
from plans.optimising import optimise_plan
from plans.planning import drafting


class SimilarPlan(TypedDict):
    id: str
    goal: str
    score: float
    liked: bool
    succeeded: bool


class Diagram(TypedDict):
    mermaid: str


class Revision(Versioned):
    instruction = fields.CharField(allow_blank=True, help_text="What to change, in words.")


class Adoption(Versioned):
    number = fields.IntegerField(min_value=1, max_value=10**9, help_text="The version to take.")


class Reply(Body):
    answer = fields.CharField(allow_blank=True)


class Comment(Body):
    text = fields.CharField(allow_blank=True)
    step = fields.CharField(default="", allow_blank=True, max_length=64)


class Between(Query):
    after = fields.IntegerField(
        min_value=1, max_value=10**9, default=None, help_text="Without it: the current version."
    )
    before = fields.IntegerField(min_value=1, max_value=10**9, default=None, help_text="Without it: the one before.")


class Export(Query):
    format = Choice(list(EXPORTS), default="yaml")
    version = fields.IntegerField(min_value=1, max_value=10**9, default=None, help_text="Without it: the current one.")


class Resembling(OneNamespace):
    goal = fields.CharField(max_length=1000)  # Encoded, more could pass the 16 kB that Daphne allows a request's head.


class TrailFilter(InNamespace):
    plan = fields.CharField(required=False, help_text="Only what happened to this plan outside its runs.")
    type = fields.CharField(required=False)
    actor = fields.CharField(required=False)


class Review(Resource):
    rows = PLANS

    @action(["POST"], detail=False)
    @operation(body=PlanText)
    def validate(self, namespace: str | None = None, format: str | None = None, **given: Any) -> Validity:
        """Check a spec or a file's text without saving it."""
        home = self.by.namespace(namespace)
        if len(given) != 1:
            raise Invalid("Give either spec or source.")
        if "spec" in given:
            return present_validity(review.problems_of(given["spec"], home))
        return present_validity(validate_source(home, given["source"], format))

    @action(["GET"], detail=False)
    @operation(query=Resembling)
    def similar(self, namespace: str, goal: str) -> Page[SimilarPlan]:
        """Find past plans whose goals resemble this one."""
        return whole(
            [
                SimilarPlan(
                    id=str(each.plan.pk),
                    goal=each.plan.goal,
                    score=each.score,
                    liked=each.liked,
                    succeeded=each.succeeded,
                )
                for each in learning.similar_plans(self.by.namespace(namespace), goal)
            ]
        )

    @action(["GET"], detail=True)
    @operation()
    def estimate(self) -> insight.EstimateData:
        """Estimate a run's tokens, cost and time: the likely case and the worst."""
        return insight.present_estimate(self.found())

    @action(["GET"], detail=True)
    @operation()
    def analysis(self) -> insight.AnalysisData:
        """Show what runs in parallel, the critical path, and what each step touches."""
        return insight.present_analysis(self.found())

    @action(["GET"], detail=True)
    @operation()
    def diagram(self) -> Diagram:
        """Draw the plan in Mermaid."""
        return {"mermaid": insight.present_diagram(self.found())}

    @action(["GET"], detail=True)
    @operation(query=Export)
    def export(self, format: str, version: int | None) -> HttpResponse:
        """Download a version as a file."""
        return HttpResponse(export(self.found(), format, version), content_type=f"{EXPORTS[format]}; charset=utf-8")

    @action(["GET"], detail=True)
    @operation(query=Paged)
    def versions(self, **paging: Any) -> Page[VersionSummary]:
        """List its versions, the latest first. A replan's are among them."""
        rows = self.found().versions.select_related("created_by", "approved_by").defer("spec", "source")
        return page(self.request, rows, summarise_version, "-number", **paging)

    @action(["GET"], detail=True, url_path="versions/(?P<number>[0-9]{1,9})")
    @operation()
    def version(self) -> VersionData:
        """Read one version."""
        return present_version(review.version_of(self.found(), int(self.kwargs["number"])))

    @action(["GET"], detail=True)
    @operation(query=Between)
    def diff(self, before: int | None, after: int | None) -> DiffData:
        """Compare two versions."""
        later = review.version_of(plan := self.found(), after)
        return present_diff(review.version_of(plan, before or max(later.number - 1, 1)), later)

    @action(["POST"], detail=True)
    @operation(body=Adoption)
    def adopt(self, version: int, number: int) -> PlanData:
        """Make an earlier version, or a replan's, the next draft."""
        return present_plan(adopt_version(plan := self.found(), review.version_of(plan, number), version, by=self.by))

    @action(["POST"], detail=True)
    @operation(body=Versioned)
    def optimize(self, version: int) -> insight.Optimised:
        """Drop needless ordering. If there is any, the result is the next version, a draft."""
        return insight.present_optimised(plan := self.found(), optimise_plan(plan, version, by=self.by))

    @action(["POST"], detail=True)
    @operation(body=Revision, query=Waiting)
    def revise(self, version: int, instruction: str, wait: float) -> PlanData:
        """Have the model write the next version from an instruction."""
        return self.drafted(drafting.revise_plan(self.found(), version, instruction, by=self.by), wait)

    @action(["POST"], detail=True)
    @operation(body=Reply, query=Waiting)
    def answer(self, answer: str, wait: float) -> PlanData:
        """Answer the `question` that the model asked before it could plan."""
        return self.drafted(drafting.answer_question(self.found(), answer, by=self.by), wait)

    @action(["POST"], detail=True)
    @operation(query=Waiting)
    def redraft(self, wait: float) -> PlanData:
        """Have the model try again."""
        return self.drafted(drafting.redraft_plan(self.found(), by=self.by), wait)

    @action(["POST"], detail=True)
    @operation(status=201)
    def duplicate(self) -> PlanData:
        """Copy the current version to a new draft."""
        return present_plan(review.duplicate_plan(self.found(), by=self.by))

    @action(["POST"], detail=True)
    @operation(status=204)
    def like(self) -> None:
        """Make the plan an example for the planner."""
        learning.like_plan(self.found(), by=self.by)

    @like.mapping.delete
    @operation(status=204)
    def unlike(self) -> None:
        """Take a like back."""
        learning.like_plan(self.found(), by=self.by, liked=False)

    @action(["GET"], detail=True)
    @operation(query=Paged)
    def comments(self, **paging: Any) -> Page[EventData]:
        """List its comments, the oldest first."""
        rows = Event.objects.filter(plan_id=self.found().pk, run_id=None, type="plan.commented")
        return page(self.request, rows, present_event, "pk", **paging)

    @comments.mapping.post
    @operation(body=Comment, status=204)
    def comment(self, text: str, step: str) -> None:
        """Comment on the plan or on a step."""
        review.comment_on_plan(self.found(), text, by=self.by, step=step)


class Audit(Resource):
    rows = Event.objects.all()

    @operation(query=TrailFilter)
    def list(self, limit: int, cursor: str = "", namespace: str = "", plan: str = "", **exact: str) -> Page[EventData]:
        """Read the audit trail, the newest first."""
        rows = self.rows.filter(plan_id=self.by.find(PLANS, plan).pk, run_id=None) if plan else self.listed(namespace)
        return page(self.request, rows.filter(**exact), present_event, limit=limit, cursor=cursor)
