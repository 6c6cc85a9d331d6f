"""MCP at /mcp, behind the API's tokens and rate limit."""

import asyncio
import json
from importlib import import_module
from typing import Any

from asgiref.sync import ThreadSensitiveContext, sync_to_async
from channels.db import database_sync_to_async
from rest_framework.exceptions import APIException, Throttled

from planner_site.api.guards import RateLimit, bearer, within_rate
from planner_site.api.parsing import BODY_BYTES
from plans.access import Actor


def with_mcp(application: Any) -> Any:
    """Serve /mcp, and hand every other request to this ASGI application."""

    async def route(scope: dict[str, Any], receive: Any, send: Any) -> None:
        await (_serve if scope["path"].rstrip("/") == "/mcp" else application)(scope, receive, send)

    return route


async def _serve(scope: dict[str, Any], receive: Any, send: Any) -> None:
    try:
        async with ThreadSensitiveContext():
            actor = await _admit(dict(scope["headers"]).get(b"authorization", b"").decode("latin-1"))
            server = await sync_to_async(import_module)("planner_site.mcp.server")  # 1.5 s the first time.
    except APIException as refusal:
        return await _refuse(refusal, send)
    body, more = bytearray(), True
    while more and len(body) <= BODY_BYTES:  # What is past the limit is enough for the library to refuse it.
        message = await receive()
        body += message.get("body", b"")
        more = message.get("more_body", False)
    # Without an event stream the library doesn't listen for the client's leaving.
    unread, leaving = [{"type": "http.request", "body": bytes(body)}], asyncio.ensure_future(receive())

    async def replay() -> Any:
        return unread.pop() if unread else await asyncio.shield(leaving)

    # Plain JSON suits more clients and proxies; only a call that asks for progress needs an event stream.
    manager = server.http_manager(stream=b'"progressToken"' in body)
    try:
        async with manager.run():
            return await manager.handle_request(scope | {"actor": actor}, replay, send)
    finally:
        leaving.cancel()


@database_sync_to_async
def _admit(authorization: str) -> Actor:
    actor = bearer(authorization)
    if not within_rate(actor):
        raise Throttled(RateLimit().wait())
    return actor


async def _refuse(refusal: APIException, send: Any) -> None:
    wait = getattr(refusal, "wait", None)
    advice = (b"www-authenticate", b"Bearer") if wait is None else (b"retry-after", b"%d" % wait)
    headers = [(b"content-type", b"application/json"), advice]
    await send({"type": "http.response.start", "status": refusal.status_code, "headers": headers})
    await send({"type": "http.response.body", "body": json.dumps({"errors": [{"message": refusal.detail}]}).encode()})
