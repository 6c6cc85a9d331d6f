"""The web role: Daphne, on the main thread."""

from daphne.server import Server  # isort: skip  # It has to choose Twisted's reactor before anything else does.

import os
import signal
import socket
import sys
from collections.abc import Callable
from typing import Any

from daphne.endpoints import build_endpoint_description_strings
from django.conf import settings
from django.db import connection
from django.urls import get_resolver

from planner_site.accounts import setup_link
from planner_site.asgi import application
from planner_site.home import note_address
from plans.errors import Refusal

BACKLOG = 1024
OPEN_FILES = 10_240  # The most that macOS grants.


def allow_open_files() -> None:
    """A caller who waits holds two or three, and a shell's usual limit is 256 or 1,024."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        if 0 < soft < OPEN_FILES:
            resource.setrlimit(resource.RLIMIT_NOFILE, (hard if 0 < hard < OPEN_FILES else OPEN_FILES, hard))


class WebServer(Server):
    failure = ""

    def __init__(self, host: str, port: int, say: Callable[[str], None]) -> None:
        endpoints = [f"{each}:backlog={BACKLOG}" for each in build_endpoint_description_strings(host=host, port=port)]
        # Daphne's own 5 s would drop a websocket that opens while the server is busy.
        super().__init__(application, endpoints, websocket_handshake_timeout=30, websocket_connect_timeout=30)
        self.say = say

    def serve(self) -> None:
        """Answer requests until SIGINT or SIGTERM."""
        get_resolver().check()  # Loads the views now, rather than during the first request.
        allow_open_files()
        # Twisted leaves SIGINT alone if it was ignored, as it is in whatever a script starts in the background.
        signal.signal(signal.SIGINT, signal.default_int_handler)
        self.run()
        if self.failure:
            raise Refusal(f"{self.failure} Choose another address with --host or --port.")

    def listen_error(self, failure: Any) -> None:
        self.failure = failure.getErrorMessage()
        self.stop()

    def listen_success(self, port: Any) -> None:
        # Connections inherit this. Without it, a reply's body can wait 40 ms behind its headers.
        port.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        address = port.getHost()
        host = "127.0.0.1" if address.host in ("0.0.0.0", "::") else address.host
        host = f"[{host}]" if ":" in host else host
        if not os.environ.get("PLANNER_URL"):  # Links in mail and in MCP replies then lead to where it listens.
            settings.PLANNER_URL = f"http://{host}:{address.port}"
            note_address(settings.PLANNER_HOME, settings.PLANNER_URL)
            settings.ALLOWED_HOSTS = [*settings.ALLOWED_HOSTS, host]
        self.say(f"Planner is at {settings.PLANNER_URL}/")
        if link := setup_link(settings.PLANNER_URL):
            self.say(f"Create the admin with this one-time link: {link}")
        connection.close()
