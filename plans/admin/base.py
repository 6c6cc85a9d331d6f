"""What admin classes start from. A namespace's admins manage its rows; superusers manage everything."""

from decimal import Decimal
from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import DecimalField, Model, QuerySet
from django.http import HttpRequest, HttpResponse
from django.utils.html import format_html
from django.utils.text import capfirst

from plans.events import audit
from plans.format.previews import short
from plans.models import Namespace
from plans.views.kit import actor_of, administered


def is_superuser(request: HttpRequest) -> bool:
    return request.user.is_active and getattr(request.user, "is_superuser", False)


class AmountInput(forms.NumberInput):
    def format_value(self, value: Any) -> str | None:
        return super().format_value(f"{value.normalize():f}" if isinstance(value, Decimal) else value)


@admin.display(description="run")
def run_link(row: Any) -> str:
    return format_html('<a href="/runs/{}/">{}</a>', row.run_id, short(row.run_id)) if row.run_id else "-"


class AuditedAdmin(admin.ModelAdmin):
    """For rows of the whole installation, which only superusers manage. Changes go in `default`'s audit trail."""

    list_per_page = 50
    show_full_result_count = False
    show_facets = admin.ShowFacets.NEVER
    formfield_overrides = {DecimalField: {"widget": AmountInput}}

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        title = {"title": capfirst(self.opts.verbose_name_plural)}
        return super().changelist_view(request, title | (extra_context or {}))

    def manages(self, request: HttpRequest) -> bool:
        return is_superuser(request)

    def namespace_id_of(self, row: Model) -> int | None:
        return None

    def has_module_permission(self, request: HttpRequest) -> bool:
        return self.manages(request)

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return self.manages(request)

    def has_add_permission(self, request: HttpRequest) -> bool:
        return self.manages(request)

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return self.manages(request)

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return self.manages(request)

    def log_addition(self, request: HttpRequest, obj: Any, message: Any) -> Any:
        self.record(request, obj, "added")
        return super().log_addition(request, obj, message)

    def log_change(self, request: HttpRequest, obj: Any, message: Any) -> Any:
        # Only the names of the fields: their values may be secrets.
        parts = message if isinstance(message, list) else []
        self.record(request, obj, "changed", fields=[n for p in parts for n in p.get("changed", {}).get("fields", [])])
        return super().log_change(request, obj, message)

    def log_deletions(self, request: HttpRequest, queryset: Any) -> Any:
        for row in queryset:
            self.record(request, row, "deleted")
        return super().log_deletions(request, queryset)

    def record(self, request: HttpRequest, row: Model, verb: str, **data: Any) -> None:
        by = actor_of(request)
        message = f"{verb.capitalize()} the {self.opts.verbose_name} “{row}” in the admin."
        where = self.namespace_id_of(row) or by.namespace().pk
        audit(where, f"admin.{verb}", message, by=by, model=self.opts.label, id=str(row.pk), **data)


class NamespaceAdmin(AuditedAdmin):
    """For rows that belong to a namespace. A row whose namespace is empty is left to superusers."""

    #: The lookup from a row to its namespace, such as `plan__namespace`.
    namespace_path = "namespace"

    def manages(self, request: HttpRequest) -> bool:
        return bool(administered(request))

    def namespace_id_of(self, row: Model) -> int | None:
        found: Any = row
        for name in self.namespace_path.split("__"):
            found = getattr(found, name, None)
        return getattr(found, "pk", found)

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        rows = super().get_queryset(request)
        return rows if is_superuser(request) else rows.filter(**{f"{self.namespace_path}__in": administered(request)})

    def get_list_filter(self, request: HttpRequest) -> Any:
        """Django's own filter for a relation would name every namespace."""
        filters = super().get_list_filter(request)
        return [(each, NamespaceFilter) if each == self.namespace_path else each for each in filters]

    def formfield_for_foreignkey(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        """Offer, and accept, only what lies in the user's own namespaces."""
        related = db_field.related_model
        if self.admin_site.is_registered(related) and isinstance(
            related_admin := self.admin_site.get_model_admin(related), NamespaceAdmin
        ):
            kwargs.setdefault("queryset", related_admin.get_queryset(request))
        if related is Namespace and not is_superuser(request):
            kwargs.update(queryset=Namespace.objects.filter(pk__in=administered(request)), required=True)
        if related is Namespace and not db_field.null and len(mine := administered(request)) == 1:
            kwargs.setdefault("initial", mine[0])
        return super().formfield_for_foreignkey(db_field, request, **kwargs)


class ActionAdmin(NamespaceAdmin):
    """For rows that are saved and deleted through actions."""

    def record(self, *args: Any, **data: Any) -> None:
        """The actions write the audit trail."""

    def delete_queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> None:
        for row in queryset:
            self.delete_model(request, row)


class NamespaceFilter(admin.RelatedFieldListFilter):
    def field_choices(self, field: Any, request: HttpRequest, model_admin: Any) -> Any:
        return list(Namespace.objects.filter(pk__in=administered(request)).values_list("pk", "name"))


class ReadOnlyAdmin(NamespaceAdmin):
    """For the record of what happened, which nobody alters."""

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False
