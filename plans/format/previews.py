"""Short forms of values, for events and lists."""

from itertools import islice
from typing import Any


def preview(value: Any, room: int = 500) -> Any:
    """The value with about `room` characters left in it. The cost doesn't grow with the value."""
    left = room

    def cut(value: Any) -> Any:
        nonlocal left
        left -= 4
        if isinstance(value, str):
            keep = max(left, 20)
            left -= min(len(value), keep)
            return str(value) if len(value) <= keep else f"{value[:keep]}… ({len(value):,} characters)"
        if isinstance(value, list):
            kept = [cut(each) for each in islice(value, room) if left > 0]
            return kept if len(kept) == len(value) else [*kept, f"… ({len(value):,} items)"]
        if isinstance(value, dict):
            pairs = {cut(key): cut(each) for key, each in islice(value.items(), room) if left > 0}
            return pairs if len(pairs) == len(value) else pairs | {"…": f"{len(value):,} keys"}
        return value

    return cut(value)


def clipped(text: str, room: int) -> str:
    return text if len(text) <= room else f"{text[: room - 1]}…"


def short(id: object) -> str:
    """The start of an id, which works wherever the whole does."""
    return str(id)[:8]


def storable(text: str) -> str:
    """Text as every database takes it: PostgreSQL refuses NUL, and UTF-8 has no lone surrogates."""
    return text.replace("\x00", "\ufffd").encode(errors="replace").decode()
