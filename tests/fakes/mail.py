"""A real SMTP server on loopback."""

from email import message_from_bytes, policy

import pytest
from aiosmtpd.controller import Controller

from tests.live import free_port


class Mailbox:
    """Refuses anyone called `nobody`, and hangs up without a word after taking a message about `silence`."""

    def __init__(self):
        self.messages = []

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address.startswith("nobody@"):
            return "550 No such user"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        self.messages.append(message_from_bytes(envelope.content, policy=policy.default))
        if self.messages[-1]["Subject"] == "silence":
            server.transport.abort()
        return "250 OK"


@pytest.fixture
def smtp(settings):
    """The messages that the server has taken."""
    server = Controller(Mailbox(), hostname="127.0.0.1", port=free_port(), server_hostname="mail.test")
    server.start()
    settings.EMAIL_BACKEND = "django.core.mail.backends.smtp.EmailBackend"
    settings.EMAIL_HOST, settings.EMAIL_PORT = "127.0.0.1", server.port
    yield server.handler.messages
    server.stop()
