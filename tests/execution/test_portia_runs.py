"""Portia plans on the real engine."""

from threading import Barrier

import pytest
from aiosmtpd.controller import Controller
from aiosmtpd.handlers import Message

from execution.approvals import decide
from plans.importing import import_plan
from plans.review import approve_plan
from tests import tools
from tests.calling import open_run_file
from tests.conftest import SHARED
from tests.live import free_port


@pytest.fixture
def inbox(settings):
    """The mail that a loopback SMTP server has taken."""
    received = []

    class Keep(Message):
        def handle_message(self, message):
            received.append(message)

    server = Controller(Keep(), hostname="127.0.0.1", port=free_port())
    settings.EMAIL_BACKEND = "django.core.mail.backends.smtp.EmailBackend"
    settings.EMAIL_HOST, settings.EMAIL_PORT = server.hostname, server.port
    server.start()
    yield received
    server.stop()


@pytest.fixture
def run(namespace, approver, finish):
    def go(source, **inputs):
        return finish(approve_plan(import_plan(namespace, source, by=approver), 1, by=approver), **inputs)

    return go


def test_a_write_follows_a_skipped_one_and_reads_the_branch_that_ran(run, model):
    source = """{"steps": [
        {"task": "A", "tool_id": "post", "inputs": [{"name": "$name", "value": "a"}], "output": "$x",
         "condition": "yes"},
        {"task": "B", "tool_id": "post", "inputs": [{"name": "$name", "value": "b"}], "output": "$x",
         "condition": "nay"},
        {"task": "C", "tool_id": "post", "inputs": [{"name": "$name", "value": "c"}]},
        {"task": "Repeat $x.", "tool_id": null}
    ]}"""

    def reply(request):
        if "condition" in request.last:
            return {"value": "nay" not in request.last}
        return "saw a" if '"a"' in request.last else "saw nothing"

    model.otherwise = reply
    assert (run(source).output, tools.called()) == ("saw a", ["a", "c"])


@pytest.mark.shared
def test_two_searches_overlap(run, model, wikipedia):
    together = Barrier(2, timeout=30)

    def search(request):
        together.wait()
        return wikipedia.search(request)

    def reply(request):
        if "arguments" in request.last:
            return {"query": "Danube" if "Danube" in request.last else "Rhine"}
        return "The Danube" if "2,850" in request.last and "1,230" in request.last else "No idea"

    wikipedia.articles |= {"Danube": "It is 2,850 km long.", "Rhine": "It is 1,230 km long."}
    wikipedia.routes["/w/api.php"], model.otherwise = search, reply
    assert run((SHARED / "plans/portia_display_names.json").read_bytes()).output == "The Danube"


@pytest.mark.shared
def test_a_tip_is_worked_out_and_saved(run, model):
    model.say(
        lambda request: {"expression": "84.5 * 0.12" if "84.5" in request.last else "0"},
        lambda request: {"path": "tip.txt", "content": "10.14" if "10.14" in request.last else "wrong"},
    )
    ended = run((SHARED / "plans/portia_with_inputs.json").read_bytes(), bill=84.5)
    with open_run_file(ended.pk, "tip.txt") as saved:
        assert saved.read() == b"10.14"


@pytest.mark.shared
def test_a_notice_from_the_web_is_sent_once_a_person_agrees(run, model, wikipedia, inbox, settle, approver):
    source = (SHARED / "plans/portia_steps_only.json").read_bytes()
    model.say({"value": False})
    assert (run(source).status, len(model.requests)) == ("completed", 1)
    model.say({"value": True}, "Water is rising.", {"body": "Water is rising."})
    waiting = run(source)
    assert wikipedia.requests[-1].query["gsrsearch"] == "River Severn flooding this week"
    decide(waiting.approvals.get(), "approve", by=approver)
    assert settle(waiting).status == "completed"
    assert [(mail["To"], mail["Subject"]) for mail in inbox] == [("wardens@parish.example", "Flood notice")]
