"""Namespaces, members, tokens and users."""

from typing import Any

from django import forms
from django.contrib import admin
from django.contrib.auth import admin as auth_admin
from django.contrib.auth.models import Group, User
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils import timezone

from plans.admin.base import AuditedAdmin, NamespaceAdmin, ReadOnlyAdmin, is_superuser
from plans.models import Membership, Namespace, Token
from plans.tools.registry import installed, tools_for


class NamespaceForm(forms.ModelForm):
    disabled_tools = forms.MultipleChoiceField(
        required=False, widget=forms.CheckboxSelectMultiple, help_text="Plans here can't use the ticked tools."
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        names = {*self.instance.disabled_tools, *(tools_for(self.instance) if self.instance.pk else installed())}
        self.fields["disabled_tools"].choices = [(name, name) for name in sorted(names)]  # type: ignore[attr-defined]


@admin.register(Namespace)
class NamespacesAdmin(NamespaceAdmin):
    namespace_path = "pk"
    form = NamespaceForm
    fields = ["name", "separate_approver", "approval_expiry", "disabled_tools"]
    list_display = ["name", "separate_approver", "approval_expiry"]
    search_fields = ["name"]

    def has_add_permission(self, request: HttpRequest) -> bool:
        return is_superuser(request)

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return is_superuser(request) and obj is not None and obj.name != "default"

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> list[str]:
        return ["name"] if obj else []  # Scripts and links know a namespace by its name.


@admin.register(Membership)
class MembershipAdmin(ReadOnlyAdmin):
    """Superusers can edit. A namespace's admins use the members page, which lists no stranger and keeps one admin."""

    list_display = ["user", "namespace", "role"]
    list_filter = ["namespace", "role"]
    list_select_related = ["user", "namespace"]
    search_fields = ["user__username", "user__email"]

    def has_add_permission(self, request: HttpRequest) -> bool:
        return is_superuser(request)

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return is_superuser(request)

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return is_superuser(request)


@admin.register(Token)
class TokenAdmin(AuditedAdmin):
    """A token spans its user's namespaces, so only superusers see other people's."""

    list_display = ["prefix", "user", "label", "can_approve", "created_at", "revoked_at"]
    readonly_fields = ["prefix", "created_at"]
    list_filter = ["can_approve", ("revoked_at", admin.EmptyFieldListFilter)]
    search_fields = ["user__username", "label", "prefix"]
    actions = ["revoke"]

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    @admin.action(description="Revoke the selected tokens", permissions=["delete"])
    def revoke(self, request: HttpRequest, tokens: QuerySet[Token]) -> None:
        for token in (usable := tokens.filter(revoked_at=None)):
            self.record(request, token, "revoked")
        self.message_user(request, f"Revoked {usable.update(revoked_at=timezone.now())}.")


admin.site.unregister([User, Group])  # Roles take the place of Django's groups and permissions.


@admin.register(User)
class UserAdmin(AuditedAdmin, auth_admin.UserAdmin):
    list_display = ["username", "email", "is_active", "is_superuser", "last_login"]
    list_filter = ["is_active", "is_superuser"]
    readonly_fields = ["last_login", "date_joined"]
    fieldsets = [(None, {"fields": ["username", "password", "email", "is_active", "is_superuser", *readonly_fields]})]

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False  # Approvals must go on naming who gave them. Deactivate the user instead.
