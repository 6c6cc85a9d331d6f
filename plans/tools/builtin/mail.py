"""Email, through Django's mail settings."""

import smtplib
from collections.abc import Iterator
from contextlib import suppress
from email.utils import formataddr, getaddresses, parseaddr
from hashlib import sha256
from typing import Any, TypedDict

from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.mail import EmailMessage, get_connection
from django.core.validators import validate_email

from plans import files
from plans.format.gates import texts
from plans.format.references import paths
from plans.format.tooling import ANY, Args
from plans.pooling import release_connection
from plans.tools import Effect, OutcomeUnknown, Reach, ToolContext, ToolError, tool

ATTACHMENT_BYTES = 20_000_000


class Sent(TypedDict):
    to: list[str]
    message_id: str


def _recipients(given: Any) -> list[str]:
    found = []
    for text in texts(given):
        for name, address in getaddresses([text.replace(";", ",").strip(", ")]) or [("", "")]:
            try:
                validate_email("" if "\n" in text or "\r" in text else address)
                local, _, domain = address.rpartition("@")
                found.append(formataddr((name, f"{local}@{domain.encode('idna').decode()}")))
            except ValidationError, UnicodeError:
                raise ToolError(f"{text[:200]!r} is not an email address.", permanent=True) from None
    return found


def _check(args: Args) -> Iterator[tuple[str, str]]:
    for name in ("to", "cc"):
        try:
            _recipients([text for text in texts(args.get(name)) if not any(paths(text))])
        except ToolError as error:
            yield name, str(error)


def _reach(args: Args) -> Iterator[Reach]:
    for text in texts([args.get("to"), args.get("cc")]):
        domains = [ANY] if "{{" in text else [address.rpartition("@")[2] for _, address in getaddresses([text])]
        yield from (Reach("host", domain.lower()) for domain in domains)
    yield from (Reach("file", path) for path in texts(args.get("attachments")))


@tool(effect=Effect.WRITE, timeout=60, reach=_reach, check=_check)
def send_email(
    to: list[str] | str,
    subject: str,
    body: str,
    context: ToolContext,
    cc: list[str] | str | None = None,
    attachments: list[str] | None = None,
) -> Sent:
    """Send a plain-text email. `attachments` are paths of the run's files or of uploads."""
    domain = parseaddr(settings.DEFAULT_FROM_EMAIL)[1].rpartition("@")[2] or "planner.invalid"
    # The same for every attempt, so that a mailbox can drop a repeat.
    message_id = f"<{sha256(context.idempotency_key.encode()).hexdigest()[:32]}@{domain}>"
    message = EmailMessage(
        " ".join(subject.split()), body, to=_recipients(to), cc=_recipients(cc), headers={"Message-ID": message_id}
    )
    if not message.to:
        raise ToolError("An email needs someone to go to.", permanent=True)
    room = ATTACHMENT_BYTES
    for path in attachments or []:
        row, file = files.open_file(context, path)
        with file:
            if (room := room - row.size) < 0:
                raise ToolError(f"Attachments are limited to {ATTACHMENT_BYTES // 10**6} MB in all.", permanent=True)
            message.attach(row.path.rpartition("/")[2], file.read(), row.content_type)
    release_connection()
    _deliver(message, context)
    return {"to": message.recipients(), "message_id": message_id}


def _deliver(message: EmailMessage, context: ToolContext) -> None:
    backend = get_connection(timeout=context.timeout)
    # Django's default, which nobody has chosen.
    if not settings.EMAIL_URL and (getattr(backend, "host", ""), getattr(backend, "port", 0)) == ("localhost", 25):
        raise ToolError("No mail server is set up. An operator sets EMAIL_URL.", permanent=True)
    try:
        try:
            backend.open()
        except OSError as error:
            permanent = isinstance(error, smtplib.SMTPAuthenticationError)
            raise ToolError(f"The mail server can't be used: {error}", permanent=permanent) from None
        if context.abandoned.is_set():
            raise ToolError("The email was cancelled before it was sent.")
        if isinstance(smtp := getattr(backend, "connection", None), smtplib.SMTP):
            _all_or_none(smtp)
        backend.send_messages([message])
    except smtplib.SMTPResponseException as error:
        said = error.smtp_error.decode(errors="replace") if isinstance(error.smtp_error, bytes) else error.smtp_error
        raise ToolError(
            f"The mail server refused it: {error.smtp_code} {said}", permanent=error.smtp_code >= 500
        ) from None
    except OSError as error:
        raise OutcomeUnknown(f"The mail server never confirmed the email: {error}") from None
    finally:
        with suppress(OSError):
            backend.close()


def _all_or_none(smtp: smtplib.SMTP) -> None:
    """Stop at a refused recipient. smtplib would send to the rest, and Django would report success."""
    offer = smtp.rcpt

    def rcpt(recip: str, options: Any = ()) -> tuple[int, bytes]:
        code, said = offer(recip, options)
        if code not in (250, 251):
            raise smtplib.SMTPResponseException(code, said + f" ({recip}). Nothing was sent.".encode())
        return code, said

    smtp.rcpt = rcpt  # type: ignore[method-assign]
