"""The date and time."""

from datetime import datetime
from typing import TypedDict
from zoneinfo import ZoneInfo, available_timezones

from django.conf import settings

from plans.format.problems import suggestion
from plans.tools import Effect, ToolError, tool


class Now(TypedDict):
    iso: str
    date: str
    time: str
    weekday: str
    timezone: str
    unix: int


@tool(effect=Effect.READ, reach=lambda args: ())
def current_time(timezone: str | None = None) -> Now:
    """The date and time now, in a zone such as Europe/Paris. Yields {iso, date, time, weekday, timezone, unix}."""
    name = timezone or settings.TIME_ZONE
    try:
        now = datetime.now(ZoneInfo(name)).replace(microsecond=0)
    except KeyError, ValueError, OSError:
        raise ToolError(
            f"There is no time zone {name}.{suggestion(name, available_timezones())}", permanent=True
        ) from None
    return {
        "iso": now.isoformat(),
        "date": now.date().isoformat(),
        "time": now.time().isoformat(),
        "weekday": f"{now:%A}",
        "timezone": name,
        "unix": int(now.timestamp()),
    }
