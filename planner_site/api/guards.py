"""Who is calling, and how often."""

import time
from collections import Counter
from functools import lru_cache
from typing import Any

from django.conf import settings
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
    """Count a call against this minute.

    The count is this process's own, so the API outlives Redis. DRF's throttle would store the time of every call.
    """
    calls = _calls_in(time.time() // 60)
    calls[actor.name] += 1
    return not 0 < settings.PLANNER_API_RATE < calls[actor.name]


@lru_cache(maxsize=1)
def _calls_in(minute: float) -> Counter[str]:
    return Counter()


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
