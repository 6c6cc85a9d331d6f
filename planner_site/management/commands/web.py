"""Run only the web server, beside `worker` and `beat`."""

from typing import Any

from django.core.management.base import CommandParser

from planner_site.management.base import PlannerCommand
from planner_site.server.web import WebServer


class Command(PlannerCommand):
    reports = False

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--host", default="127.0.0.1", help="The address to listen on (127.0.0.1).")
        parser.add_argument("--port", type=int, default=8000, help="The port (8000); 0 takes any free one.")

    def handle(self, *args: Any, **options: Any) -> None:
        WebServer(options["host"], options["port"], lambda line: print(line, flush=True)).serve()
