"""The settings in force. Each is named here, so that a new secret setting can't slip out."""

from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.db import connection

from planner_site import __version__
from plans.format import limits


def present_configuration(*, for_operator: bool) -> dict[str, Any]:
    """Only the operator sees paths and hosts."""
    shown = {
        "version": __version__,
        "url": settings.PLANNER_URL,
        "model": settings.PLANNER_MODEL or None,
        "database": connection.vendor,
        "broker": "redis" if settings.REDIS_URL else "embedded",
        "time_zone": settings.TIME_ZONE,
        "api_calls_a_minute": settings.PLANNER_API_RATE or None,
        "limits": {name.lower(): value for name, value in vars(limits).items() if name.isupper()},
    }
    if for_operator:
        shown |= {
            "home": str(settings.PLANNER_HOME),
            "model_host": urlsplit(settings.OPENAI_BASE_URL).netloc.rpartition("@")[2] or None,
            "model_key_set": bool(settings.OPENAI_API_KEY),
            "tool_modules": settings.PLANNER_TOOL_MODULES,
            "private_hosts": settings.PLANNER_PRIVATE_HOSTS,
        }
    return shown
