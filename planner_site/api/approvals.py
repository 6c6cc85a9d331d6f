"""What waits for a person."""

from typing import Any

from rest_framework import serializers as fields
from rest_framework.decorators import action

from execution import approvals
from execution.models import Approval, Run
from planner_site.api.base import Body, Choice, Resource, operation
from planner_site.api.paging import MOST, InNamespace, Page, page, whole
from planner_site.presenters.runs import APPROVALS, ApprovalData, present_approval


class ApprovalFilter(InNamespace):
    run = fields.CharField(required=False)
    kind = Choice(Approval.Kind.values, required=False)
    state = Choice(["open", "decided", "all"], default="open")


class Decision(Body):
    decision = fields.CharField(help_text="`approve` or `deny`; for an unknown write `done`, `retry` or `fail`.")
    comment = fields.CharField(default="", allow_blank=True, allow_null=False, max_length=10_000)


class Answer(Decision):
    value = fields.JSONField(default=None, allow_null=True, help_text="An answer, a result, or a budget's new limit.")


class Decisions(Decision):
    ids = fields.ListField(child=fields.CharField(), min_length=1, max_length=MOST)


class Approvals(Resource):
    rows = APPROVALS

    @operation(query=ApprovalFilter)
    def list(self, state: str, namespace: str = "", run: str = "", kind: str = "", **paging: Any) -> Page[ApprovalData]:
        """List the open approvals, the oldest first."""
        rows = self.rows.filter(run=self.by.find(Run.objects.all(), run)) if run else self.listed(namespace)
        rows = rows if state == "all" else rows.filter(decided_at__isnull=state == "open")
        return page(self.request, rows.filter(kind=kind) if kind else rows, present_approval, "created_at", **paging)

    @operation()
    def retrieve(self) -> ApprovalData:
        """Read an approval, open or decided."""
        return present_approval(self.found())

    @action(["POST"], detail=True)
    @operation(body=Answer)
    def decide(self, **answer: Any) -> ApprovalData:
        """Decide an approval. The decision binds to the arguments that this approval shows."""
        return present_approval(approvals.decide(self.found(), by=self.by, **answer))

    @action(["POST"], detail=False, url_path="decide")
    @operation(body=Decisions)
    def decide_many(self, ids: Any, decision: str, comment: str) -> Page[ApprovalData]:
        """Give several approvals the same decision."""
        chosen = [self.by.find(self.rows, each) for each in ids]
        approvals.decide_many(chosen, decision, by=self.by, comment=comment)
        return whole([present_approval(each) for each in self.rows.filter(pk__in=[each.pk for each in chosen])])
