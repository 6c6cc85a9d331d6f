"""Without a model, a goal that already lists its steps becomes a draft of them."""

import re
from typing import Any

from plans.format import limits
from plans.format.references import escape

_BULLET = re.compile(r"^[ \t]*(?:[-*•]|(?:step )?\d+[.):])[ \t]+(?:\[[ x]\] )?(\S.*)$", re.MULTILINE | re.IGNORECASE)
_NUMBER = re.compile(r"(?:^|\s)\(?(\d+)[.)]\s")
_THEN = re.compile(
    r"(?:[,;.]\s{1,9}(?:and )?(?:then|next,|after that|afterwards|finally|lastly|second(?:ly)?,|third(?:ly)?,)"
    r"|\s(?:and )?then|\sand finally)[,:]?\s",
    re.IGNORECASE,
)
_FIRST = re.compile(r"^\s*first(?:ly)?\b[,:]?", re.IGNORECASE)


def listed_steps(goal: str) -> list[str]:
    """The items of a goal that is a list or reads "first…, then…"; none for any other goal."""
    items = _BULLET.findall(goal)
    if len(items) < 2:
        pieces = _NUMBER.split(goal)
        counted = pieces[1::2] == [str(number + 1) for number in range(len(pieces) // 2)]
        items = pieces[2::2] if counted else []
    if len(items) < 2 and not re.match(r"\s*if\b", goal, re.IGNORECASE):
        items = _THEN.split(_FIRST.sub("", goal))
    items = [text[0].upper() + text[1:] for item in items if (text := item.strip(" \t\r\n,;."))]
    return items if 2 <= len(items) <= limits.STEPS else []


def outline_plan(goal: str) -> dict[str, Any] | None:
    """Each item is a `manual` step, in order, until the author gives it a tool."""
    steps = [
        {"id": f"step_{number}", "description": text, "tool": "manual", "args": {"instructions": escape(text)}}
        | ({"needs": [f"step_{number - 1}"]} if number > 1 else {})
        for number, text in enumerate(listed_steps(goal), 1)
    ]
    return {"goal": goal, "steps": steps} if steps else None
