"""`/ws/runs/ID/?after=N`: who may listen."""

import asyncio
import re
from importlib import import_module
from typing import Any
from urllib.parse import urlsplit
from uuid import UUID

from channels.db import database_sync_to_async
from channels.generic.websocket import AsyncWebsocketConsumer
from channels.routing import URLRouter
from django.conf import settings
from django.contrib.auth import get_user
from django.contrib.auth.models import User
from django.db import Error
from django.http import HttpRequest, QueryDict, parse_cookie
from django.urls import re_path

from execution.live.broadcast import listen
from execution.live.hub import Viewer, hub
from execution.models import Run
from plans.access import Actor
from plans.errors import Refusal
from plans.tokens import actor_for_token

#: A socket can stay open for days; a revoked token, a sign-out or a lost role closes it within this time.
RECHECK_SECONDS = 30.0
ACCESS_ENDED = 4403


class RunSocket(AsyncWebsocketConsumer):
    channel_layer_alias = ""  # The hub listens once for all sockets.
    viewer: Viewer | None = None

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        try:
            await super().__call__(scope, receive, send)
        finally:  # Unlike `disconnect`, this also runs when the server cancels the socket's task.
            if self.viewer:
                self.guard.cancel()
                hub.leave(self.viewer)

    async def connect(self) -> None:
        after = QueryDict(self.scope["query_string"]).get("after") or "0"
        if not re.fullmatch(r"[0-9]{1,9}", after) or not (run_id := await _visible_run(self.scope)):
            await self.close()
            return
        await self.accept()
        self.viewer = Viewer(run_id, int(after), self.send)
        self.guard = asyncio.create_task(self.close_when_access_ends())
        hub.join(self.viewer)
        listen()

    async def close_when_access_ends(self) -> None:
        while True:
            await asyncio.sleep(RECHECK_SECONDS)
            try:
                if not await _visible_run(self.scope):
                    return await self.close(ACCESS_ENDED)
            except Error:
                continue  # While the database is down there is nothing to send either.


@database_sync_to_async
def _visible_run(scope: Any) -> UUID | None:
    actor = _actor({name.decode("latin-1"): value.decode("latin-1") for name, value in scope["headers"]})
    try:
        return actor.find(Run.objects.only("namespace"), scope["url_route"]["kwargs"].get("id")).pk if actor else None
    except Refusal:
        return None


def _actor(headers: dict[str, str]) -> Actor | None:
    scheme, _, token = headers.get("authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        return actor_for_token(token.strip())
    # A browser sends its cookies along for any site's script, even one on another port of this host.
    ours = {headers.get("host"), urlsplit(settings.PLANNER_URL).netloc}
    if headers.get("origin", "").partition("://")[2] not in ours:
        return None
    request = HttpRequest()
    key = parse_cookie(headers.get("cookie", "")).get(settings.SESSION_COOKIE_NAME)
    request.session = import_module(settings.SESSION_ENGINE).SessionStore(key)
    return Actor(user) if isinstance(user := get_user(request), User) else None


# The second route refuses every other address, for which the router would raise.
sockets = URLRouter([re_path(r"^ws/runs/(?P<id>[^/]+)/$", RunSocket.as_asgi()), re_path("", RunSocket.as_asgi())])
