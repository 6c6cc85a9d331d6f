import re
from datetime import timedelta
from email import message_from_bytes, policy

import pytest
import time_machine
from aiosmtpd.controller import Controller
from django.utils import timezone

from execution.approvals import decide
from execution.models import Approval, Notice
from execution.notices import send_due
from plans.events import audit
from plans.models import Event, Namespace
from plans.review import create_plan
from tests import tools
from tests.live import free_port

GATE = {"id": "send", "tool": "post", "args": {"name": "send", "value": "the private figure"}, "approval": True}


class Mailbox(list):
    busy = False

    async def handle_DATA(self, server, session, envelope):
        if self.busy:
            return "451 Try later"
        self.append(message_from_bytes(envelope.content, policy=policy.default))
        return "250 OK"

    def after(self, seconds):
        with time_machine.travel(timezone.now() + timedelta(seconds=seconds)):
            send_due()
        return self


@pytest.fixture
def mails(settings):
    server = Controller(Mailbox(), hostname="127.0.0.1", port=free_port(), server_hostname="localhost")
    settings.EMAIL_URL, settings.EMAIL_BACKEND = "smtp://", "django.core.mail.backends.smtp.EmailBackend"
    settings.EMAIL_HOST, settings.EMAIL_PORT = server.hostname, server.port
    server.start()
    yield server.handler
    server.stop()


def test_a_gated_loop_is_one_mail_to_those_who_may_decide(mails, finish, approved, member):
    member("author", "author"), member("boss", "admin"), member("far", "admin", Namespace.objects.create(name="other"))
    finish(approved(GATE | {"for_each": list(range(200))}, goal="Pay them\r\nBcc: all@example.com"))
    mails.after(3)
    [mail] = mails.after(3600)
    assert (mail["To"], mail["Bcc"]) == ("approver@example.com, boss@example.com", None)
    body = mail.get_content()
    assert "200 decisions wait" in body and "And 190 more" in body and "the private figure" not in body


def test_a6_no_link_in_the_mail_changes_anything(mails, finish, approved, client, approver, settings):
    finish(approved(GATE))
    links = re.findall(rf"{settings.PLANNER_URL}(/\S+)", mails.after(3)[0].get_content())
    events = Event.objects.count()
    assert {client.get(link).status_code for link in links} == {302}
    client.force_login(approver.user)
    for ask in client.get, client.head:
        assert [ask(link, {"decision": "approve"}).status_code for link in links] == [200, 200]
    assert (Approval.objects.get().decided_at, Event.objects.count(), tools.called()) == (None, events, [])


def test_a_later_gate_is_mailed_after_a_quiet_time_unless_it_is_decided(mails, finish, settle, approved, approver):
    def approve():
        decide(Approval.objects.get(decided_at=None), "approve", by=approver)
        settle(run)

    run = finish(approved(GATE, GATE | {"id": "second", "needs": "send"}, GATE | {"id": "third", "needs": "second"}))
    mails.after(3)
    approve()
    assert len(mails.after(60)) == 1
    assert "at second" in mails.after(400)[1].get_content()
    approve(), approve()
    assert len(mails.after(3600)) == 2


def test_mail_that_the_server_puts_off_is_sent_later(mails, namespace, approver):
    plan = create_plan(namespace, {"goal": "Nightly", "steps": [GATE]}, by=approver)
    audit(plan, "schedule.review", "")
    mails.busy = True
    assert mails.after(3) == []
    mails.busy = False
    assert [mail["Subject"] for mail in mails.after(20)] == ["Review needed: Nightly"]


def test_without_mail_nothing_is_kept_to_send(finish, approved):
    assert finish(approved(GATE)).status == "waiting"
    assert not Notice.objects.exists()
