"""When a call needs a person's approval."""

import re
from collections.abc import Iterator
from typing import Any

from plans.format.tooling import Args, Effect, ToolSpec

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_DANGEROUS_WORDS = frozenset(
    ["delete", "deploy", "destroy", "drop", "erase", "kill", "purge", "remove", "rm", "shutdown", "terminate",
     "truncate", "wipe", "prod", "production"]
)  # fmt: skip
_DANGEROUS_TEXT = re.compile(
    r"\b(?:drop\s+(?:table|database|schema|index|view|column)|truncate\s+\w+|delete\s+from"
    r"|rm\s+(?:-[a-z]{0,8}[rf]|--recursive|--force)[a-z]*|mkfs|push\s+(?:-f|--force))\b"
    r"|(?<![a-z])prod(?:uction)?(?![a-z])|^delete$",
    re.IGNORECASE,
)


def texts(value: Any) -> Iterator[str]:
    """Every string inside a value."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from texts(each)


def danger(tool: str, args: Args) -> str | None:
    """Say what looks dangerous in a call, going by whole words."""
    for word in _WORD.findall(tool):
        if word.lower() in _DANGEROUS_WORDS:
            return f"its tool's name says “{word}”"
    for name, value in args.items():
        # A command given as a list of words reads as one line.
        if found := _DANGEROUS_TEXT.search(" ".join(texts(value))):
            return f"its argument {name} says “{found[0]}”"
    return None


def gate_reason(tool: ToolSpec, args: Args, *, asked: bool, untrusted: bool, waived: bool) -> str | None:
    """Say why a call waits at a gate, or None if it doesn't. A waiver lifts only the automatic gates."""
    if asked:
        return "The plan asks for approval of this step."
    effect = tool.effect_of(args)
    if waived or effect.repeatable:
        return None
    if effect is Effect.DESTRUCTIVE:
        return f"{tool.name} is destructive."
    if looks := danger(tool.name, args):
        return f"This write looks dangerous: {looks}."
    return "An argument of this write comes from untrusted output." if untrusted else None
