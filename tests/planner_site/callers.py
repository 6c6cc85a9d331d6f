"""Calling the API and the MCP server in this process, as a token's owner."""

import json
from contextlib import contextmanager

import httpx2
from asgiref.sync import async_to_sync
from django.db import transaction
from django.test import Client

from planner_site.mcp.http import with_mcp
from plans.access import Actor
from plans.tokens import create_token

ECHO = {"id": "echo", "tool": "probe", "args": {"name": "echo"}}
GATED = {"id": "send", "tool": "post", "args": {"name": "send", "value": "{{ echo }}"}, "approval": True}
BROKEN = {"id": "broken", "tool": "probe", "args": {"name": "broken", "fail": 1}}
LTP = 'S1: @RESPOND("hi")'


@contextmanager
def undone():
    with transaction.atomic():
        yield
        transaction.set_rollback(True)


def spec(*steps, **fields):
    return {"goal": "A test", "steps": list(steps or [ECHO]), **fields}


class Caller:
    """With no actor it is signed out."""

    def __init__(self, actor=None, can_approve=True):
        self.token = actor and create_token(actor.user, by=Actor(None), can_approve=can_approve)
        self.headers = {"Authorization": f"Bearer {self.token}"} if actor else {}
        self.client = Client(headers=self.headers)

    def send(self, method, path, body=None, **headers):
        data = body if isinstance(body, str | bytes) else json.dumps(body) if body is not None else ""
        url = path if path.startswith("http") else f"/api/v1/{path}"
        return self.client.generic(method, url, data, "application/json", headers=headers)

    def ok(self, method, path, body=None, **headers):
        reply = self.send(method, path, body, **headers)
        assert reply.status_code < 300, reply.content
        return reply.json() if reply.content else None

    def get(self, path):
        return self.ok("GET", path)

    def post(self, path, /, **body):
        return self.ok("POST", path, body)

    def refused(self, status, method, path, body=None, **headers):
        """The errors of a call that must be refused with this status."""
        reply = self.send(method, path, body, **headers)
        assert reply.status_code == status, reply.content
        return reply.json()["errors"]

    @async_to_sync
    async def rpc(self, method, **params):
        headers = self.headers | {"Accept": "application/json, text/event-stream", "Content-Type": "application/json"}
        async with httpx2.AsyncClient(transport=httpx2.ASGITransport(with_mcp(None)), headers=headers) as client:
            message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
            return await client.post("http://testserver/mcp", content=json.dumps(message))

    def tool(self, name, /, **arguments):
        result = self.rpc("tools/call", name=name, arguments=arguments).json()["result"]
        assert not result["isError"], result["content"]
        return result["structuredContent"]

    def tool_error(self, name, /, **arguments):
        result = self.rpc("tools/call", name=name, arguments=arguments).json()["result"]
        assert result["isError"], result
        return result["content"][0]["text"]
