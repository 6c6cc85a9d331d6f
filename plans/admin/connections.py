"""Databases, commands and MCP servers. Whatever gives access to the machine is for superusers alone."""

from typing import Any

from django import forms
from django.contrib import admin, messages
from django.db import transaction
from django.db.models import QuerySet
from django.http import HttpRequest

from plans.admin.base import NamespaceAdmin, is_superuser
from plans.admin.secrets import SHORT_TEXT, WriteOnlyForm
from plans.connections import mcp_servers
from plans.models import Command, Database, McpServer, McpTool
from plans.models.fields import JsonText


class MachineAdmin(NamespaceAdmin):
    list_filter = ["namespace"]
    search_fields = ["name"]
    formfield_overrides = SHORT_TEXT

    def manages(self, request: HttpRequest) -> bool:
        return is_superuser(request)


class DatabaseForm(WriteOnlyForm):
    write_only = "url"


@admin.register(Database)
class DatabaseAdmin(MachineAdmin):
    form = DatabaseForm
    list_display = ["name", "namespace", "allow_writes", "untrusted", "row_limit"]


@admin.register(Command)
class CommandAdmin(MachineAdmin):
    list_display = ["name", "namespace", "line", "effect"]


class McpToolInline(admin.TabularInline):
    model = McpTool
    fields = ["in_plans", "hinted_effect", "chosen_effect", "enabled", "context_arguments"]
    readonly_fields = ["in_plans", "hinted_effect"]
    formfield_overrides = {JsonText: {"widget": forms.Textarea(attrs={"rows": 1, "cols": 36})}}
    can_delete = False

    @admin.display(description="tool")
    def in_plans(self, tool: McpTool) -> str:
        return f"{tool}({', '.join(tool.parameters.get('properties', ()))})"

    def has_add_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return True  # The server's own page has decided that.

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return self.admin_site.get_model_admin(McpServer).has_change_permission(request, obj)


@admin.register(McpServer)
class McpServerAdmin(NamespaceAdmin):
    list_display = ["name", "namespace", "enabled", "refreshed_at", "error"]
    list_filter = ["namespace"]
    search_fields = ["name"]
    formfield_overrides = SHORT_TEXT
    actions = ["refresh"]

    def get_exclude(self, request: HttpRequest, obj: Any = None) -> list[str]:
        return [] if is_superuser(request) else ["line", "environment"]

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> list[str]:
        return ["refreshed_at", "error"] if obj else []

    def get_inlines(self, request: HttpRequest, obj: Any = None) -> list[Any]:
        return [McpToolInline] if obj else []

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return self.manages(request) and (is_superuser(request) or not (obj and obj.line))

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return self.has_change_permission(request, obj)

    def save_related(self, request: HttpRequest, form: Any, formsets: Any, change: bool) -> None:
        super().save_related(request, form, formsets, change)
        # After the commit: a server can take a minute to start, and SQLite has one writer at a time.
        if form.instance.enabled:
            transaction.on_commit(lambda: self.refresh(request, [form.instance]))

    @admin.action(description="List the tools of the selected servers again", permissions=["change"])
    def refresh(self, request: HttpRequest, servers: QuerySet[McpServer] | list[McpServer]) -> None:
        for server in servers:
            mcp_servers.refresh(server)
            if server.error:
                messages.error(request, server.error)
            else:
                messages.success(request, f"The server {server} has {server.tools.count()} tools.")
