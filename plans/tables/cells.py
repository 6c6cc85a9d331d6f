"""What a column's cells mean. A column is judged as a whole, and one that could mean two things is refused."""

import math
import re
import unicodedata
from collections.abc import Callable, Collection
from dataclasses import dataclass
from datetime import date
from typing import Any, Literal

Mark = Literal[".", ","]
DateOrder = Literal["dmy", "mdy", "text"]
MISSING = frozenset(["", "-", "–", "—", "na", "n/a", "#n/a", "nan", "null", "none", "\\n"])

_MONEY = r"(?:[$€£¥₹]|USD|EUR|GBP|CHF)"
_DRESSED = re.compile(
    rf"(?P<bracket>\()?(?P<sign>[-+−]?) ?(?:{_MONEY} ?)?(?P<inner>[-−]?)"
    rf"(?P<digits>[\d.,][\d.,'’ ]*?(?:[eE][-+]?\d{{1,3}})?) ?(?P<unit>%|{_MONEY})?(?P<last>-?)(?(bracket)\))"
)
_BARE = {
    mark: re.compile(
        rf"(?:0|[1-9]\d{{0,40}}|[1-9]\d{{0,2}}(?:[{group}'’ ]\d{{3}})+|(?=[{mark}]))"
        rf"(?:[{mark}]\d+)?(?:[eE][-+]?\d+)?",
        re.ASCII,
    )
    for mark, group in (".,", ",.")
}
_CLOCK = r"(?:[T ,]+(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d))? ?(?P<half>[AP]M)?)?"
_DATES = [
    re.compile(pattern + _CLOCK, re.IGNORECASE | re.ASCII)
    for pattern in (
        r"(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)",
        r"(?P<day>\d\d?)\.(?P<month>\d\d?)\.(?P<year>\d{4})",
        r"(?P<first>\d\d?)[-/](?P<next>\d\d?)[-/](?P<year>\d{4})",
        r"(?P<first>\d\d?)/(?P<next>\d\d?)/(?P<year>\d\d)",
        r"(?P<day>\d\d?)[- ](?P<name>[a-z]{3,9})[- ](?P<year>\d{4}|\d\d)",
        r"(?P<name>[a-z]{3,9})\.? (?P<day>\d\d?),? (?P<year>\d{4})",
    )
]
_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {name: number for number, month in enumerate(_MONTHS.split(), 1) for name in (month, month[:3])}


@dataclass
class Reading:
    """One way to take a column: its type, and the value of each distinct text in it."""

    type: Literal["number", "date", "boolean", "text"]
    values: dict[str, Any]


def readings(texts: Collection[str], dates: DateOrder | None) -> dict[str, Reading]:
    """Each way in which all the texts make sense, by the decimal mark or date order that it assumes."""
    present = [text for text in texts if text.casefold() not in MISSING]
    if present and all(text.casefold() in ("true", "false") for text in present):
        return {"": Reading("boolean", {text: text.casefold() == "true" for text in present})}
    numbers = {mark: _all(present, number, mark) for mark in ".,"}
    if found := {mark: Reading("number", values) for mark, values in numbers.items() if values is not None}:
        return found
    orders = [] if dates == "text" else [dates] if dates else ["dmy", "mdy"]
    days = {order: _all(present, _date, order) for order in orders}
    return {order: Reading("date", values) for order, values in days.items() if values is not None}


def number(text: str, mark: str) -> int | float | None:
    """The number in text such as `-1,234.50`, `(€ 3,5)` or `12%`. Codes such as 007 and +4930123456 are none."""
    sign, percent = 1, False
    if not _BARE[mark].fullmatch(text):
        dressed = len(text) < 60 and _DRESSED.fullmatch(unicodedata.normalize("NFKC", text))
        if not dressed or not _BARE[mark].fullmatch(dressed["digits"]) or re.fullmatch(r"\+[\d ]{8,}", text):
            return None
        sign = -1 if dressed["bracket"] or dressed["sign"].strip("+") or dressed["inner"] or dressed["last"] else 1
        text, percent = dressed["digits"], dressed["unit"] == "%"
    if not text.isdigit():
        text = re.sub(rf"[^\d{mark}eE+-]", "", text).replace(",", ".")
    try:
        value = int(text) if text.isdigit() else float(text)
    except ValueError:
        return None
    if not math.isfinite(value):
        return None
    return float(f"{sign * value / 100:.15g}") if percent else sign * value


def kind(text: str) -> str:
    """What one cell holds, judged alone."""
    return next((each.type for each in readings([text], None).values() if each.values), "text")


def is_label(cell: Any) -> bool:
    """Whether a cell could name a column, being neither a number nor a date."""
    return isinstance(cell, str) and not readings([cell], None)


def _all(texts: Collection[str], parse: Callable[[str, str], Any], how: str) -> dict[str, Any] | None:
    values = {}
    for text in texts:
        if (value := parse(text, how)) is None:
            return None
        values[text] = value
    return values


def _date(text: str, order: str) -> str | None:
    """The date, with its time if it has one, as ISO 8601."""
    if not (match := next(filter(None, (pattern.fullmatch(text) for pattern in _DATES)), None)):
        return None
    parts = match.groupdict()
    if "first" in parts:
        parts["day"], parts["month"] = match.group("first", "next") if order == "dmy" else match.group("next", "first")
    year = int(parts["year"])
    if len(parts["year"]) == 2:
        year += 2000 if year < 30 else 1900  # As Excel does.
    try:
        month = _MONTH_NUMBERS[parts["name"].lower()] if "name" in parts else int(parts["month"])
        day = date(year, month, int(parts["day"])).isoformat()
    except KeyError, ValueError:
        return None
    if not parts["hour"]:
        return day
    hour = int(parts["hour"]) % 12 + 12 * (parts["half"].upper() == "PM") if parts["half"] else int(parts["hour"])
    return f"{day}T{hour:02}:{parts['minute']}:{parts['second'] or '00'}"
