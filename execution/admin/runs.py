"""Runs, their steps and approvals, to search and read."""

from django.contrib import admin

from execution.models import Approval, Run, StepRun
from plans.admin.base import ReadOnlyAdmin


@admin.register(Run)
class RunAdmin(ReadOnlyAdmin):
    list_display = ["__str__", "plan", "namespace", "status", "created_by", "created_at"]
    list_filter = ["namespace", "status", "rehearsal"]
    list_select_related = ["plan", "namespace", "created_by"]
    search_fields = ["plan__goal", "^id"]
    ordering = ["-created_at"]


@admin.register(StepRun)
class StepRunAdmin(ReadOnlyAdmin):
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
