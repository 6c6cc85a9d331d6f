"""Webhooks and their deliveries. Even reading them takes the role admin, since a URL is often a credential."""

from functools import partial
from typing import Any

from django.db.models import F
from rest_framework import serializers as fields
from rest_framework.decorators import action

from execution import webhooks
from execution.models import Delivery, Webhook
from planner_site.api.base import Body, Choice, Resource, operation
from planner_site.api.idempotency import once
from planner_site.api.paging import InNamespace, Page, Paged, page
from planner_site.presenters.automation import DeliveryData, WebhookData, present_delivery, present_webhook
from plans.models import Role


class WebhookChange(Body):
    url = fields.CharField(required=False)
    events = fields.ListField(
        child=fields.CharField(),
        required=False,
        allow_null=True,
        help_text="Types, families such as `approval.*`, or `*`.",
    )
    secret = fields.CharField(required=False, allow_blank=True, trim_whitespace=False, help_text="Signs each delivery.")
    headers = fields.DictField(child=fields.CharField(allow_blank=True), required=False, allow_null=True)
    enabled = fields.BooleanField(required=False)


class NewWebhook(WebhookChange):
    url = fields.CharField()
    namespace = fields.CharField(required=False)


class DeliveryFilter(Paged):
    status = Choice(Delivery.Status.values, required=False)


class Webhooks(Resource):
    rows = Webhook.objects.select_related("namespace")
    reader = Role.ADMIN

    @operation(query=InNamespace)
    def list(self, namespace: str = "", **paging: Any) -> Page[WebhookData]:
        """List the webhooks of the namespaces that you are an admin of."""
        return page(self.request, self.listed(namespace), present_webhook, **paging)

    @operation(body=NewWebhook, status=201, idempotent=True)
    def create(self, url: str, namespace: str = "", **rest: Any) -> WebhookData:
        """Send events to a URL. The default events are `plan.completed` and `plan.failed`."""
        make = partial(webhooks.create_webhook, self.by.namespace(namespace), url, by=self.by, **rest)
        return present_webhook(once(self.request, self.rows, make))

    @operation()
    def retrieve(self) -> WebhookData:
        """Read a webhook."""
        return present_webhook(self.found())

    @operation(body=WebhookChange)
    def partial_update(self, **changes: Any) -> WebhookData:
        """Change a webhook. An empty secret or empty headers remove them."""
        return present_webhook(webhooks.update_webhook(self.found(), by=self.by, **changes))

    @operation(status=204)
    def destroy(self) -> None:
        """Delete a webhook and its deliveries."""
        webhooks.delete_webhook(self.found(), by=self.by)

    @action(["POST"], detail=True)
    @operation()
    def test(self) -> DeliveryData:
        """Send a test event."""
        return present_delivery(webhooks.send_test(self.found(), by=self.by))

    @action(["GET"], detail=True)
    @operation(query=DeliveryFilter)
    def deliveries(self, status: str = "", **paging: Any) -> Page[DeliveryData]:
        """List its deliveries with each attempt, the newest first."""
        rows = self.found().deliveries.all()
        return page(self.request, rows.filter(status=status) if status else rows, present_delivery, **paging)


class Deliveries(Resource):
    rows = Delivery.objects.annotate(namespace=F("webhook__namespace"))

    @action(["POST"], detail=True)
    @operation()
    def redeliver(self) -> DeliveryData:
        """Send a delivery again, under the same message id."""
        return present_delivery(webhooks.redeliver(self.found(), by=self.by))
