"""Letting a call that waits know that nobody is left to hear its reply."""

import asyncio
from threading import Event as Flag
from typing import Any


def noting_hangups(application: Any) -> Any:
    """Put a flag in the scope of each API or MCP call, set when the client leaves or the server stops.

    Nothing can interrupt a thread, so a `?wait=600` would otherwise keep it, and hold up a stop, that long.
    """

    async def serve(scope: dict[str, Any], receive: Any, send: Any) -> None:
        if not scope["path"].startswith(("/api/", "/mcp")):
            return await application(scope, receive, send)
        hung_up = Flag()

        async def listen() -> Any:
            if (message := await receive())["type"] == "http.disconnect":
                hung_up.set()
            return message

        serving = asyncio.ensure_future(application(scope | {"hung_up": hung_up}, listen, send))
        try:
            # Shielded, or a cancellation would get here only after the thread has ended by itself.
            return await asyncio.shield(serving)
        finally:
            hung_up.set()
            serving.cancel()

    return serve
