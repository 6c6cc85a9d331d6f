"""Serve MCP on stdio, for Claude Desktop, Cursor and other agents.

The agent can't approve anything, unless PLANNER_TOKEN holds a token that may.
"""

from typing import Any

from planner_site.management.base import PlannerCommand
from planner_site.mcp.server import build, stdio_actor
from planner_site.server.local import working


class Command(PlannerCommand):
    reports = False

    def handle(self, *args: Any, **options: Any) -> None:
        stdio_actor()  # A bad token stops the start, where the client shows the reason.
        with working():
            build(stdio_actor).run("stdio")
