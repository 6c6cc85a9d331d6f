"""Cron expressions and time zones, with the meaning that Debian's cron gives them."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

from cronsim import CronSim, CronSimError

from plans.errors import Invalid
from plans.format.problems import Problem, suggestion

_SHORTHANDS = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
}
_FIELDS = "minute, hour, day of month, month and weekday"
_RANGE_TO_SUNDAY = re.compile(r"(?<!SUN)-SUN", re.IGNORECASE)


@cache
def zones() -> dict[str, str]:
    """The name of every time zone, by its lower-case spelling."""
    return {name.lower(): name for name in sorted(available_timezones() - {"localtime"})}


def clean_zone(name: str) -> str:
    if found := zones().get(name.strip().lower()):
        return found
    hint = suggestion(name[:64], zones().values()) or " Give a name such as Europe/Paris."
    raise Invalid(Problem(f"There is no time zone {name[:64]}.{hint}", field="timezone"))


def clean_cron(text: str) -> str:
    """The five fields of an expression that has a time in the future; else `Invalid`."""
    fields = _SHORTHANDS.get(text.strip().lower(), text).split()
    if len(fields) != 5:
        raise Invalid(Problem(f"A cron has five fields ({_FIELDS}); this has {len(fields)}.", field="cron"))
    cron = " ".join([*fields[:4], _RANGE_TO_SUNDAY.sub("-7", fields[4])])
    try:
        if next(CronSim(cron, datetime.now(UTC)), None) is None:
            raise Invalid(Problem("No date ever matches this cron.", field="cron"))
        in_words(cron)
    except CronSimError as error:
        raise Invalid(Problem(f"{error}. The fields are {_FIELDS}.", field="cron")) from None
    except AssertionError, ValueError, TypeError:  # cronsim's way with some mixtures of steps, ranges and `L`.
        raise Invalid(Problem(f"This isn't a cron. The fields are {_FIELDS}.", field="cron")) from None
    return cron


def in_words(cron: str) -> str:
    return CronSim(cron, datetime.now(UTC)).explain()


def times_after(cron: str, zone: str, moment: datetime) -> Iterator[datetime]:
    """The times after a moment, in UTC."""
    times = (time.astimezone(UTC) for time in CronSim(cron, moment.astimezone(ZoneInfo(zone))))
    # In the repeated hour of a clock change, cronsim offers times from the first pass, which are over.
    return (time for time in times if time > moment)


def latest_time(cron: str, zone: str, first: datetime, moment: datetime) -> datetime:
    """The last time up to a moment, given that `first` is one."""
    backwards = CronSim(cron, moment.replace(microsecond=1).astimezone(ZoneInfo(zone)), reverse=True)
    return max(first, next(backwards, first).astimezone(UTC))
