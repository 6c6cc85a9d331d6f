"""Forgiving readings of a value, which `when` and `until` can call: tools and models often yield text."""

import math
from typing import Any

from plans.format.references import as_text


def number(value: Any) -> float:
    """The value as a number, a trailing % aside. Anything else is NaN, which is neither less nor more than any."""
    try:
        found = float(as_text(value).strip().removesuffix("%"))
    except ValueError:
        return math.nan
    return found if math.isfinite(found) else math.nan


def loose(value: Any) -> str:
    """The value as trimmed text without case; null is no text."""
    return "" if value is None else as_text(value).strip().casefold()


def empty(value: Any) -> bool:
    """Unlike `not value`, 0 and false are not empty."""
    return value in (None, "", [], {})


FUNCTIONS = {function.__name__: function for function in (number, loose, empty)}
