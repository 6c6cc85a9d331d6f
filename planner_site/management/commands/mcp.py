"""Serve MCP on stdio, for Claude Desktop, Cursor and other agents.

The agent can't approve anything, unless PLANNER_TOKEN holds a token that may.
"""

import sys
from contextlib import redirect_stdout
from typing import Any

from planner_site.management.base import PlannerCommand
from planner_site.mcp.server import build, stdio_actor
from planner_site.server.local import working
from plans.tools.registry import installed


class Command(PlannerCommand):
    reports = False

    def handle(self, *args: Any, **options: Any) -> None:
        stdio_actor()  # A bad token stops the start, where the client shows the reason.
        with redirect_stdout(sys.stderr):  # The protocol's stream isn't guarded until it is being served.
            installed()
        with working():
            build(stdio_actor).run("stdio")
