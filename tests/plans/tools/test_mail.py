import pytest

from plans.format.footprint import footprint
from plans.tools import OutcomeUnknown, ToolError
from plans.tools.registry import tools_for
from tests.execution.engine.steps import answer, asked, call, step


def test_mail_reaches_a_real_server_with_its_attachment(use, smtp):
    use("write_file", path="out/report.csv", content="a,b")
    subject = "Größe\nBcc: spy@shop.example"
    sent = use(
        "send_email",
        to="Zoë <zoe@shop.example>; al@shop.example",
        subject=subject,
        body="Hi",
        attachments=["out/report.csv"],
    )
    (message,) = smtp
    assert (message["To"], message["Bcc"]) == ("Zoë <zoe@shop.example>, al@shop.example", None)
    assert (message["Subject"], message["Message-ID"]) == ("Größe Bcc: spy@shop.example", sent["message_id"])
    assert [(each.get_filename(), each.get_content().strip()) for each in message.iter_attachments()] == [
        ("report.csv", "a,b")
    ]


def test_one_refused_recipient_fails_the_step_and_nothing_is_sent(use, smtp):
    with pytest.raises(ToolError, match=r"550 No such user \(nobody@shop.example\)"):
        use("send_email", to=["al@shop.example", "nobody@shop.example"], subject="Hi", body="Hi")
    assert smtp == []


def test_mail_that_was_never_confirmed_is_unknown(use, smtp):
    with pytest.raises(OutcomeUnknown):
        use("send_email", to="al@shop.example", subject="silence", body="Hi")


def test_a_bad_address_is_caught_before_review(reviewed):
    assert "'the team' is not an email address" in reviewed("send_email", to=["the team"], subject="", body="")


def test_without_a_mail_server_the_error_says_how_to_add_one(use, settings):
    settings.EMAIL_BACKEND = "django.core.mail.backends.smtp.EmailBackend"
    with pytest.raises(ToolError, match="EMAIL_URL"):
        use("send_email", to="al@shop.example", subject="Hi", body="Hi")


@pytest.mark.parametrize("source, gated", [("outside", True), ("probe", False)])
def test_an_attachment_made_of_untrusted_output_waits_at_a_gate(
    approved, approver, finish, settle, smtp, namespace, source, gated
):
    mail = {"to": "al@shop.example", "subject": "Hi", "body": "Hi"}
    plan = approved(
        step("page", source),
        call("save", "write_file", {"path": "page.txt", "content": "{{ page }}"}),
        call("plain", "send_email", mail, needs=["save"]),
        call("early", "send_email", mail | {"attachments": ["page.txt"]}, needs=["save"]),
        step("pause", needs=["save"], approval=True),
        call("late", "send_email", mail | {"attachments": ["page.txt"]}, needs=["pause"]),
    )
    run = settle(answer(finish(plan), "pause", approver))
    expected = {"early", "late"} if gated else set()
    assert (asked(run).keys(), len(smtp)) == (expected, 3 - len(expected))
    foreseen = footprint(plan.current.graph, tools_for(namespace))
    assert {name for name, each in foreseen.items() if each.gate} == expected | {"pause"}
