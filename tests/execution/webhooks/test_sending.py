import hmac
from base64 import b64encode
from datetime import timedelta

import pytest
import standardwebhooks
import time_machine
from django.db import transaction
from django.utils import timezone

from execution.models import Delivery
from execution.webhooks import delete_webhook, redeliver, sending, update_webhook
from execution.webhooks.outbox import keep, wants_steps
from execution.webhooks.sending import BACK_OFF, send_due, start_senders
from plans.events import audit
from plans.models import Event, Namespace

WHSEC = "whsec_" + b64encode(b"twenty-four bytes of key").decode()


@pytest.mark.parametrize("secret, key", [(WHSEC, WHSEC), ("pässword", "pässword".encode())])
def test_s5_both_signatures_verify_against_the_raw_body(hook, receiver, namespace, secret, key):
    webhook = hook(secret=secret, headers={"X-Team": "ops"})
    audit(namespace.pk, "plan.failed", "Naïve ☃", reason="x")
    send_due(webhook.pk)
    post = receiver.next()
    assert standardwebhooks.Webhook(key).verify(post.body, post.headers)["message"] == "Naïve ☃"
    assert post.headers["x-signature-256"] == "sha256=" + hmac.new(secret.encode(), post.body, "sha256").hexdigest()
    assert (post.headers["x-team"], post.headers["content-type"]) == ("ops", "application/json")
    assert Delivery.objects.get().status == "delivered"


def test_s5_a_500_is_retried_after_five_seconds_as_the_same_message(hook, receiver, namespace):
    webhook, receiver.replies = hook(), [(500, {}, "oops")]
    with time_machine.travel(timezone.now(), tick=False) as clock:
        audit(namespace.pk, "plan.completed", "")
        assert send_due(webhook.pk) == timezone.now() + timedelta(seconds=5)
        clock.shift(4)
        send_due(webhook.pk)
        [first] = receiver.all()
        clock.shift(1)
        assert send_due(webhook.pk) is None
    second = receiver.next()
    assert (second.body, second.headers["webhook-id"]) == (first.body, first.headers["webhook-id"])
    assert [attempt["status"] for attempt in Delivery.objects.get(status="delivered").log] == [500, 200]


def test_retries_end_and_a_redelivery_begins_again(hook, receiver, namespace, boss):
    webhook, receiver.replies = hook(), [(503, {}, "")] * (len(BACK_OFF) + 1)
    with time_machine.travel(timezone.now(), tick=False) as clock:
        audit(namespace.pk, "plan.completed", "")
        for seconds in (*BACK_OFF, 86400, 0):
            send_due(webhook.pk)
            clock.shift(seconds)
        assert len(receiver.all()) == len(BACK_OFF) + 1
        redeliver(Delivery.objects.get(status="failed"), by=boss)
        send_due(webhook.pk)
    assert Delivery.objects.get().status == "delivered"


@pytest.mark.parametrize(
    "reply, seconds",
    [((429, {"Retry-After": "90"}, ""), 90), ((307, {"Location": "/elsewhere"}, ""), 5), ((410, {}, ""), None)],
)
def test_what_the_receiver_says_sets_the_next_attempt(hook, receiver, namespace, reply, seconds):
    webhook, receiver.replies = hook(), [reply]
    with time_machine.travel(timezone.now(), tick=False):
        audit(namespace.pk, "plan.completed", "")
        send_due(webhook.pk)
        assert Delivery.objects.get().due_at == (seconds and timezone.now() + timedelta(seconds=seconds))
    assert len(receiver.all()) == 1


def test_a_sender_that_dies_leaves_the_delivery_to_come_due_again(hook, receiver, namespace, monkeypatch):
    webhook = hook()
    audit(namespace.pk, "plan.completed", "")
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(sending, "_post", lambda delivery: 1 / 0)
        send_due(webhook.pk)
    send_due(webhook.pk)
    assert receiver.all() == []
    with time_machine.travel(timezone.now() + sending.CLAIM):
        send_due(webhook.pk)
    assert receiver.next().event["type"] == "plan.completed"


def test_receivers_that_hang_hold_up_neither_the_task_nor_another_receiver(transactional_db, hook, receiver, namespace):
    for _ in range(34):
        hook("/hang")
    hook("/quick")
    audit(namespace.pk, "plan.completed", "")
    audit(namespace.pk, "plan.failed", "")
    senders = start_senders()
    posts = [receiver.next() for _ in range(36)]
    assert [post.event["type"] for post in posts if post.path == "/quick"] == ["plan.completed", "plan.failed"]
    assert start_senders() == []
    receiver.released.set()
    for sender in senders:
        sender.join()
    assert Delivery.objects.filter(status="delivered", attempts=1).count() == 70


def test_filters_choose_events_and_other_namespaces_stay_out(hook, namespace):
    hooks = [
        hook(),
        hook(events=["approval.*", " Plan.Started"]),
        hook(events=["*"]),
        hook(events=["*"], enabled=False),
    ]
    Delivery.objects.all().delete()
    types = ["plan.started", "approval.requested", "replan.started", "plan.failed"]
    for type in types:
        audit(namespace.pk, type, "")
    audit(Namespace.objects.create(name="other").pk, "plan.failed", "")
    got = [list(each.deliveries.order_by("pk").values_list("event_type", flat=True)) for each in hooks]
    assert got == [["plan.failed"], types[:2], types, []]


def test_without_a_webhook_a_batch_costs_one_read_and_no_event_is_encoded(namespace, django_assert_num_queries):
    with django_assert_num_queries(1):
        keep([Event(namespace=namespace, type="plan.completed", data={"unencodable": {1}}) for _ in range(500)])


def test_deliveries_are_undone_with_their_events_transaction(hook, namespace):
    hook()
    with transaction.atomic():
        keep([Event(namespace=namespace, type="plan.completed") for _ in range(500)])
        assert Delivery.objects.count() == 500
        transaction.set_rollback(True)
    assert not Delivery.objects.exists()


def test_step_events_are_wanted_only_while_a_webhook_asks(transactional_db, hook, namespace, boss):
    webhook = hook()
    assert not wants_steps(namespace.pk)
    update_webhook(webhook, by=boss, events=["step.completed"])
    assert wants_steps(namespace.pk)
    audit(namespace.pk, "step.completed", "")
    assert Delivery.objects.count() == 1
    delete_webhook(webhook, by=boss)
    assert not Delivery.objects.exists()


def test_the_address_is_checked_again_at_each_attempt(hook, receiver, namespace, settings):
    webhook = hook()
    settings.PLANNER_PRIVATE_HOSTS = []
    audit(namespace.pk, "plan.completed", "")
    send_due(webhook.pk)
    assert "PLANNER_PRIVATE_HOSTS" in Delivery.objects.get().result
    assert receiver.all() == []
