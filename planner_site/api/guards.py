"""Who is calling, and how often."""

import time
from typing import Any

from django.conf import settings
from django.core.cache import cache
from rest_framework.authentication import BaseAuthentication
from rest_framework.exceptions import AuthenticationFailed
from rest_framework.request import Request
from rest_framework.throttling import BaseThrottle

from plans.access import Actor
from plans.tokens import actor_for_token


def bearer(authorization: str) -> Actor:
    """The actor that an Authorization header stands for."""
    scheme, _, secret = authorization.strip().partition(" ")
    if scheme.lower() != "bearer":
        raise AuthenticationFailed("Send the header `Authorization: Bearer TOKEN`. `planner token NAME` makes a token.")
    if actor := actor_for_token(secret.strip()):
        return actor
    raise AuthenticationFailed("This token is unknown or revoked.")


def within_rate(actor: Actor) -> bool:
    """Count a call against this minute. DRF's own throttle stores every call's time, which is slow at our rates."""
    if not settings.PLANNER_API_RATE:
        return True
    key = f"rate:{actor.user and actor.user.pk}:{time.time() // 60}"
    return cache.add(key, 1, timeout=120) or cache.incr(key) <= settings.PLANNER_API_RATE


class BearerToken(BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[Any, Actor]:
        actor = bearer(request.META.get("HTTP_AUTHORIZATION", ""))
        return actor.user, actor

    def authenticate_header(self, request: Request) -> str:
        return "Bearer"


class RateLimit(BaseThrottle):
    def allow_request(self, request: Any, view: Any) -> bool:
        return within_rate(request.auth)

    def wait(self) -> float:
        return 60 - time.time() % 60
