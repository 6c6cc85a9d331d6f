"""Plans, versions, steps and events, to search and read. They change only through the actions that guard them."""

from django.contrib import admin

from plans.admin.base import ReadOnlyAdmin, run_link
from plans.models import Event, Plan, PlanVersion, Step


@admin.register(Plan)
class PlanAdmin(ReadOnlyAdmin):
    list_display = ["__str__", "namespace", "status", "created_by", "created_at"]
    list_filter = ["namespace", "status"]
    list_select_related = ["namespace", "created_by"]
    search_fields = ["goal", "^id"]
    ordering = ["-created_at"]


@admin.register(PlanVersion)
class PlanVersionAdmin(ReadOnlyAdmin):
    namespace_path = "plan__namespace"
    list_display = ["__str__", "plan", "origin", "step_count", "created_by", "approved_by", "approved_at"]
    list_filter = ["plan__namespace", "origin"]
    list_select_related = ["plan", "created_by", "approved_by"]
    search_fields = ["plan__goal", "note"]


@admin.register(Step)
class StepAdmin(ReadOnlyAdmin):
    namespace_path = "version__plan__namespace"
    list_display = ["name", "tool", "description", "version__plan", "version__number"]
    list_filter = ["version__plan__namespace"]
    list_select_related = ["version__plan"]
    search_fields = ["name", "tool", "description"]
    search_help_text = "Search by tool to find every plan that uses it."


@admin.register(Event)
class EventAdmin(ReadOnlyAdmin):
    list_display = ["timestamp", "type", "actor", "step_id", "message", run_link]
    list_filter = ["namespace"]
    search_fields = ["^type", "=actor", "message"]
