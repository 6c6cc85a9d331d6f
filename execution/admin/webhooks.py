"""Webhooks and their delivery log. The secret and the headers' values go in and never come out."""

import json
import re
from copy import copy
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.db.models import OuterRef, QuerySet, Subquery
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.template.loader import render_to_string
from django.urls import URLPattern, path, reverse
from django.utils.decorators import method_decorator
from django.utils.html import format_html
from django.views.decorators.http import require_POST

from execution.models import Delivery, Webhook
from execution.webhooks import create_webhook, delete_webhook, redeliver, update_webhook
from execution.webhooks.actions import revise
from execution.webhooks.filters import DEFAULT, FILTERS
from execution.webhooks.sending import send_test
from plans.admin.base import ActionAdmin, ReadOnlyAdmin
from plans.errors import Refusal
from plans.views.kit import actor_of, refusals_on


class WebhookForm(forms.ModelForm):
    events = forms.CharField(
        required=False,
        widget=forms.TextInput(attrs={"size": 56, "placeholder": ", ".join(DEFAULT)}),
        help_text="Separated by commas: types such as approval.requested, * for all, or the families "
        f"{', '.join(name for name in FILTERS if name.endswith('.*'))}.",
    )
    # Named for the action's arguments. Neither is ever filled from what is stored.
    secret = forms.CharField(
        required=False,
        widget=forms.PasswordInput(render_value=True, attrs={"size": 56, "autocomplete": "new-password"}),
        help_text="Signs each delivery. It is stored encrypted and never shown again; empty keeps the present one.",
    )
    headers = forms.CharField(
        required=False,
        widget=forms.Textarea(attrs={"rows": 3, "cols": 56, "placeholder": "Authorization: Bearer …"}),
        help_text="One Name: value a line. The values are never shown again; empty keeps the present ones.",
    )
    remove_secret = forms.BooleanField(required=False)
    remove_headers = forms.BooleanField(required=False)

    class Meta:
        model = Webhook
        fields = ["namespace", "url", "enabled"]
        widgets = {"url": forms.TextInput(attrs={"size": 56})}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.initial.update(events=", ".join(self.instance.events), secret="")

    def clean_events(self) -> list[str]:
        return re.findall(r"[^\s,;]+", self.cleaned_data["events"])

    def clean_headers(self) -> dict[str, str]:
        lines = [line.partition(":") for line in self.cleaned_data["headers"].splitlines() if line.strip()]
        if not all(colon for _, colon, _ in lines):
            raise forms.ValidationError("Write each header as Name: value.")
        return {name.strip(): value.strip() for name, _, value in lines}

    def clean(self) -> None:
        if not self.errors:
            with refusals_on(self):
                revise(copy(self.instance), **self.changes())

    def changes(self) -> dict[str, Any]:
        data = self.cleaned_data
        return {
            "url": data["url"],
            "events": data["events"],
            "secret": data["secret"] or ("" if data["remove_secret"] else None),
            "headers": data["headers"] or ({} if data["remove_headers"] else None),
        }


@admin.register(Webhook)
class WebhookAdmin(ActionAdmin):
    form = WebhookForm
    list_display = ["__str__", "namespace", "filters", "enabled", "last_delivery"]
    list_filter = ["namespace", "enabled"]
    search_fields = ["url"]

    def get_fields(self, request: HttpRequest, obj: Any = None) -> Any:
        if obj is None:
            return ["namespace", "url", "events", "secret", "headers", "enabled"]
        return [
            "namespace",
            "url",
            "events",
            "stored",
            "secret",
            "remove_secret",
            "headers",
            "remove_headers",
            "enabled",
        ]

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> Any:
        return ["namespace", "stored"] if obj else []

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        latest = Delivery.objects.filter(webhook=OuterRef("pk")).order_by("-pk").values("status")[:1]
        return super().get_queryset(request).annotate(last_status=Subquery(latest))

    def get_urls(self) -> list[URLPattern]:
        test = path("<int:id>/test/", self.admin_site.admin_view(self.test), name="execution_webhook_test")
        return [test, *super().get_urls()]

    @admin.display(description="Events")
    def filters(self, webhook: Webhook) -> str:
        return ", ".join(webhook.events)

    @admin.display(description="Stored")
    def stored(self, webhook: Webhook) -> str:
        return f"{'A' if webhook.secret else 'No'} secret. Headers: {', '.join(webhook.headers) or 'none'}."

    def last_delivery(self, webhook: Any) -> str:
        link = f"{reverse('admin:execution_delivery_changelist')}?webhook={webhook.pk}"
        return format_html('<a href="{}">{}</a>', link, webhook.last_status) if webhook.last_status else "None yet"

    def save_model(self, request: HttpRequest, obj: Webhook, form: Any, change: bool) -> None:
        by, changes = actor_of(request), form.changes() | {"enabled": obj.enabled}
        if change:
            update_webhook(Webhook.objects.get(pk=obj.pk), by=by, **changes)
        else:
            obj.pk = create_webhook(obj.namespace, by=by, **changes).pk

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        """Django would list every delivery, and refuse because nobody may delete those by themselves."""
        return [f"{webhook}, with its deliveries" for webhook in objs], {"webhooks": len(objs)}, set(), []

    def delete_model(self, request: HttpRequest, obj: Webhook) -> None:
        delete_webhook(obj, by=actor_of(request))

    @method_decorator(require_POST)
    def test(self, request: HttpRequest, id: int) -> HttpResponse:
        delivery = send_test(get_object_or_404(self.get_queryset(request), pk=id), by=actor_of(request))
        level = messages.SUCCESS if delivery.status == Delivery.Status.DELIVERED else messages.ERROR
        self.message_user(request, delivery.result, level)
        return redirect("admin:execution_delivery_change", delivery.pk)


@admin.register(Delivery)
class DeliveryAdmin(ReadOnlyAdmin):
    namespace_path = "webhook__namespace"
    list_display = ["event_type", "webhook", "status", "attempts", "result", "created_at"]
    list_filter = ["status", "webhook__namespace"]
    list_select_related = ["webhook"]
    search_fields = ["=message_id", "event_type", "body"]
    search_help_text = "A message id, an event type, or a run's id."
    fields = ["webhook", "event_type", "message_id", "status", "created_at", "due_at", "history", "payload"]
    actions = ["redeliver_selected"]

    def get_urls(self) -> list[URLPattern]:
        again = path("<int:id>/again/", self.admin_site.admin_view(self.again), name="execution_delivery_again")
        return [again, *super().get_urls()]

    @admin.display(description="Attempts")
    def history(self, delivery: Delivery) -> str:
        return render_to_string("admin/execution/delivery/attempts.html", {"attempts": delivery.log})

    @admin.display(description="Body")
    def payload(self, delivery: Delivery) -> str:
        return format_html("<pre>{}</pre>", json.dumps(json.loads(delivery.body), indent=2))

    @admin.action(description="Send the selected deliveries again")
    def redeliver_selected(self, request: HttpRequest, deliveries: Any) -> None:
        try:
            for delivery in deliveries:
                redeliver(delivery, by=actor_of(request))
        except Refusal as refusal:
            self.message_user(request, str(refusal), messages.ERROR)
        else:
            self.message_user(request, "Queued to be sent again.")

    @method_decorator(require_POST)
    def again(self, request: HttpRequest, id: int) -> HttpResponse:
        self.redeliver_selected(request, [get_object_or_404(self.get_queryset(request), pk=id)])
        return redirect("admin:execution_delivery_change", id)
