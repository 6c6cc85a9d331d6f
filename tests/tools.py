"""Tools that tests plan with. Each call is noted in `calls`, and a test can hold one open with `holds`."""

import json
from collections import Counter, defaultdict
from threading import Event
from typing import Any
from urllib.request import Request, urlopen

from django.db import OperationalError

from plans.tools import Effect, ToolContext, tool

calls: list[tuple[str, Any]] = []
began: dict[str, Event] = defaultdict(Event)
holds: dict[str, Event] = {}
_tries: Counter[str] = Counter()


def reset():
    for held in holds.values():
        held.set()
    for each in (calls, began, holds, _tries):
        each.clear()


def hold(name):
    """Make the call of this name wait until the returned flag is set."""
    began[name] = Event()
    return holds.setdefault(name, Event())


def called():
    return [name for name, _ in calls]


def _work(name: str, value: Any = None, fail: int = 0) -> Any:
    """Yield `value`, or else the name; the first `fail` calls of this name raise."""
    calls.append((name, value))
    _tries[name] += 1
    failing = _tries[name] <= fail
    began[name].set()
    if name in holds:
        holds[name].wait(60)
    if failing:
        raise RuntimeError(f"{name} broke")
    return name if value is None else value


tool(name="probe", effect=Effect.READ)(_work)
tool(name="outside", effect=Effect.READ, untrusted=True)(_work)
tool(name="post", effect=Effect.WRITE)(_work)
tool(name="demolish", effect=Effect.DESTRUCTIVE)(_work)


@tool(effect=Effect.READ)
@tool(name="odd_write", effect=Effect.WRITE)
def odd(kind: str) -> Any:
    """Yield something that is hard to store."""
    calls.append((kind, None))
    if kind.isdigit():
        return json.loads("[" * int(kind) + "]" * int(kind))
    return {"nul": "a\x00b", "nan": float("nan"), "set": {1}, "surrogate": "\ud800", "huge": "x" * 10_000_001}[kind]


def _knock(url: str, context: ToolContext, note: Any = None) -> str:
    """POST to a receiver, for tests in which the worker is another process."""
    request = Request(url, repr(note).encode(), {"Idempotency-Key": context.idempotency_key})
    with urlopen(request, timeout=120) as reply:
        return reply.read().decode()


tool(name="knock_read", effect=Effect.READ)(_knock)
tool(name="knock_idempotent", effect=Effect.IDEMPOTENT)(_knock)
tool(name="knock_write", effect=Effect.WRITE)(_knock)


@tool(effect=Effect.READ, reach=lambda args: [] * int(args["number"]))
def picky(number: int) -> int:
    """Its author forgot that arguments may still hold references."""
    return number


@tool(name="outage_read", effect=Effect.READ)
@tool(name="outage_write", effect=Effect.WRITE)
def _outage() -> None:
    """The first call fails as a query does when the database restarts."""
    calls.append(("outage", None))
    if len(calls) == 1:
        raise OperationalError("the connection is lost")
