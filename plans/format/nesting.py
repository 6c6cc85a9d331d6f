"""The limit on how deep a value nests. `json` reads far deeper than pages, prompts and MCP can write out again."""

from typing import Any

from plans.format import limits


def shallow[T](value: T, inside: int = 0) -> T:
    """The parsed JSON value, or ValueError if it is too deep once it is put `inside` that many lists or mappings."""
    level: list[Any] = [[value]]
    for _ in range(limits.VALUE_DEPTH - inside + 1):
        level = [
            part
            for whole in level
            for part in (whole.values() if type(whole) is dict else whole)
            if type(part) is dict or type(part) is list
        ]
        if not level:
            return value
    raise ValueError(f"lists and mappings nest at most {limits.VALUE_DEPTH} deep")
