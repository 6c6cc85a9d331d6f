"""Pages of a long list. Nothing is counted: a count reads every row, and the list may have millions."""

import re
from dataclasses import dataclass
from typing import Any

from django.http import HttpRequest


@dataclass
class Page:
    rows: list[Any]
    number: int
    previous: int | None
    next: int | None


def paged(request: HttpRequest, rows: Any, size: int = 30, default: int = 1) -> Page:
    """The part of an ordered queryset or a list that `?page=` asks for, as `parts/pager.html` shows it."""
    asked = request.GET.get("page", "")
    number = int(asked) if re.fullmatch(r"[1-9][0-9]{0,6}", asked) else default
    found = list(rows[(number - 1) * size : number * size + 1])
    return Page(found[:size], number, number - 1 or None, number + 1 if len(found) > size else None)
