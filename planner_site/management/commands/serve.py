"""Run Planner: the web server, the worker and beat in one process."""

from contextlib import ExitStack
from typing import Any

from django.conf import settings
from django.db import connection
from filelock import FileLock, Timeout

from execution.engine.loop import release_leases
from planner_site.management.commands import web
from planner_site.server import background
from plans.errors import Conflict

EMBEDDED = "embedded"


class Command(web.Command):
    def handle(self, *args: Any, **options: Any) -> None:
        with ExitStack() as stack:
            try:
                stack.enter_context(FileLock(settings.PLANNER_HOME / "serve.lock", blocking=False))
            except Timeout:
                raise Conflict(f"A server is already using {settings.PLANNER_HOME}.") from None
            name = ""
            if connection.vendor == "sqlite":
                # The lock proves that the last server is gone, so its runs resume at once.
                release_leases(name := EMBEDDED)
            stack.enter_context(background.worker(name))
            stack.enter_context(background.beat())
            super().handle(*args, **options)
            background.stop_at_next_signal()
            self.say("Stopping once the calls in flight have ended. Press Ctrl-C again to stop at once.")
        background.leave()
