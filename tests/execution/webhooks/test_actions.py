import pytest
from django.db import connection

from execution.models import Delivery, Webhook
from execution.webhooks import create_webhook, update_webhook
from plans.errors import Forbidden, Invalid
from plans.models import Namespace
from tests.live import free_port

ADMIN = "/admin/execution"


@pytest.mark.parametrize(
    "bad, says",
    [
        ({"url": "ftp://127.0.0.1/"}, "http://"),
        ({"url": "http://127.0.0.1:99999/"}, "http://"),
        ({"url": "http://127.0.0.1/\x00"}, "no spaces"),
        ({"url": "http://me:pw@127.0.0.1/"}, "in a header"),
        ({"events": ["plan.complete"]}, "Did you mean plan.completed"),
        ({"secret": "whsec_***"}, "base64"),
        ({"headers": {"X-A": "one\r\nX-B: two"}}, "one line"),
        ({"headers": {"X A": "b"}}, "one word"),
        ({"headers": {"Webhook-Signature": "b"}}, "sets Webhook-Signature itself"),
    ],
)
def test_nonsense_is_refused_with_its_field(namespace, boss, receiver, bad, says):
    with pytest.raises(Invalid, match=says) as refusal:
        create_webhook(namespace, by=boss, **{"url": receiver.url} | bad)
    assert [refusal.value.problems[0].field] == list(bad)


def test_a_private_host_must_be_listed_and_the_maker_an_admin(namespace, hook, approver, receiver, settings):
    with pytest.raises(Forbidden):
        create_webhook(namespace, receiver.url, by=approver)
    settings.PLANNER_PRIVATE_HOSTS = []
    with pytest.raises(Invalid, match="PLANNER_PRIVATE_HOSTS"):
        hook()


def test_an_admin_adds_tests_and_edits_a_webhook_and_never_sees_its_credentials(client, namespace, boss, receiver):
    client.force_login(boss.user)
    form = {"namespace": namespace.pk, "url": receiver.url, "enabled": "on", "events": "plan.failed, approval.*"}
    typed = {"secret": "hush-hush", "headers": "Authorization: Bearer tok-123\r\n\r\nX-Team: operations"}
    refused = client.post(f"{ADMIN}/webhook/add/", form | typed | {"events": "plan.faild"})
    assert "Did you mean plan.failed" in refused.text and "X-Team: operations" in refused.text
    client.post(f"{ADMIN}/webhook/add/", form | typed)
    webhook = Webhook.objects.get()
    assert webhook.events == ["plan.failed", "approval.*"]

    receiver.replies = [(401, {}, "<b>tok-123</b> is no good")]
    assert client.get(f"{ADMIN}/webhook/{webhook.pk}/test/").status_code == 405
    tested = client.post(f"{ADMIN}/webhook/{webhook.pk}/test/", follow=True).text
    assert "The receiver answered 401" in tested and "&lt;b&gt;***" in tested
    assert receiver.next().headers["authorization"] == "Bearer tok-123"
    client.post(f"{ADMIN}/delivery/{Delivery.objects.get(status='failed').pk}/again/")
    assert Delivery.objects.get().status == "pending"

    with connection.cursor() as cursor:
        cursor.execute("SELECT * FROM execution_webhook")
        seen = str(cursor.fetchall()) + tested
    for page in "webhook/", f"webhook/{webhook.pk}/change/", f"delivery/?webhook={webhook.pk}":
        reply = client.get(f"{ADMIN}/{page}")
        assert reply.status_code == 200
        seen += reply.text
    assert "X-Team" in seen and not any(value in seen for value in ("hush-hush", "tok-123", "operations"))

    client.post(f"{ADMIN}/webhook/{webhook.pk}/change/", form | {"remove_headers": "on"})
    webhook.refresh_from_db()
    assert (webhook.secret, webhook.headers) == ("hush-hush", {})
    client.post(f"{ADMIN}/webhook/{webhook.pk}/delete/", {"post": "yes"})
    assert not Webhook.objects.exists()


def test_s7_another_namespaces_admin_reaches_neither_webhook_nor_delivery(client, hook, member, receiver):
    webhook = hook(events=["*"])
    client.force_login(member("stranger", "admin", Namespace.objects.create(name="other")).user)
    assert client.post(f"{ADMIN}/webhook/{webhook.pk}/test/").status_code == 404
    assert client.post(f"{ADMIN}/delivery/{Delivery.objects.get().pk}/again/").status_code == 404
    assert str(webhook) not in client.get(f"{ADMIN}/delivery/").text + client.get("/webhooks/", follow=True).text


def test_stored_headers_do_not_follow_a_webhook_to_another_host(client, hook, boss, receiver):
    webhook, elsewhere = hook(headers={"Authorization": "Bearer tok-123"}), f"http://127.0.0.1:{free_port()}/"
    client.force_login(boss.user)
    assert "enter its headers again" in client.post(f"{ADMIN}/webhook/{webhook.pk}/change/", {"url": elsewhere}).text
    with pytest.raises(Invalid, match="enter its headers again"):
        update_webhook(webhook, by=boss, url=elsewhere)
    assert update_webhook(webhook, by=boss, url=f"{receiver.url}/moved").headers
    assert update_webhook(webhook, by=boss, url=elsewhere, headers={}).url == elsewhere
