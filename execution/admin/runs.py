"""Runs, their steps and approvals, to search and read."""

from typing import Any

from django.contrib import admin

from execution.models import Approval, Run, StepRun
from execution.models.runs import Recorded
from plans.admin.base import ReadOnlyAdmin
from plans.money import exact_usd

_OUTCOME: Any = ("Outcome", {"fields": ["stored_output", "error", "spent", "tokens", "started_at", "finished_at"]})


class RecordedAdmin(ReadOnlyAdmin):
    @admin.display(description="cost")
    def spent(self, row: Recorded) -> str:
        return exact_usd(row.cost)


@admin.register(Run)
class RunAdmin(RecordedAdmin):
    fieldsets = [
        (None, {"fields": ["namespace", "plan", "version", "status", "inputs", "answer", "created_by", "created_at"]}),
        _OUTCOME,
        ("Start", {"fields": ["rehearsal", "only_step", "rerun_of", "idempotency_key"]}),
        ("Replans", {"fields": ["replans", "replan_reason", "approved_version", "written_version"]}),
        ("Engine", {"fields": ["request", "worker", "lease_number", "due_at", "last_seq"]}),
    ]
    list_display = ["__str__", "plan", "namespace", "status", "created_by", "created_at"]
    list_filter = ["namespace", "status", "rehearsal"]
    list_select_related = ["plan", "namespace", "created_by"]
    search_fields = ["plan__goal", "^id"]
    ordering = ["-created_at"]


@admin.register(StepRun)
class StepRunAdmin(RecordedAdmin):
    fieldsets = [
        (None, {"fields": ["run", "key", "tool", "status", "args", "untrusted", "wrote"]}),
        _OUTCOME,
        ("Engine", {"fields": ["attempts", "failures", "mark", "due_at", "approved_digest"]}),
    ]
    namespace_path = "run__namespace"
    list_display = ["key", "run", "tool", "status", "attempts", "finished_at"]
    list_filter = ["run__namespace", "status"]
    list_select_related = ["run"]
    search_fields = ["key", "tool", "error"]


@admin.register(Approval)
class ApprovalAdmin(ReadOnlyAdmin):
    list_display = ["__str__", "run", "tool", "decision", "decided_by", "created_at"]
    list_filter = ["namespace", "kind", ("decided_at", admin.EmptyFieldListFilter)]
    list_select_related = ["run", "decided_by"]
    search_fields = ["step_id", "tool", "reason", "comment"]
    ordering = ["-created_at"]
