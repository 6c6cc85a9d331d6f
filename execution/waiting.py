"""Holding a caller until a run or a plan stops being busy."""

from collections.abc import Callable, Sequence
from threading import Event as Flag
from threading import Lock
from time import monotonic
from typing import Any, TypeVar
from uuid import UUID

from django.db import connection
from django.dispatch import receiver

from execution.engine.loop import Engine
from execution.models import Run
from plans.events import committed
from plans.models import Event, Plan

R = TypeVar("R", Run, Plan)
#: Another process's commits raise no signal here, so the database is asked too: soon at first, then less often.
FIRST_POLL, SLOWEST_POLL = 0.02, 0.5
_RESTS = frozenset({"plan.completed", "plan.failed", "plan.cancelled", "run.waiting", "run.paused"})
_waiting: dict[UUID, set[Flag]] = {}
_lock = Lock()


def wait_for_run(run: Run, seconds: float) -> Run:
    def look() -> Run:
        if Engine.current and not Engine.current.sweeps:
            Engine.current.offer(run.pk)
        return Run.objects.get(pk=run.pk)

    return _wait(run.pk, seconds, look, Run.BUSY)


def wait_for_plan(plan: Plan, seconds: float) -> Plan:
    return _wait(plan.pk, seconds, lambda: Plan.objects.get(pk=plan.pk), [Plan.Status.DRAFTING])


def _wait(id: UUID, seconds: float, look: Callable[[], R], busy: Sequence[str]) -> R:
    deadline, flag, pause = monotonic() + seconds, Flag(), FIRST_POLL
    with _lock:
        _waiting.setdefault(id, set()).add(flag)
    try:
        while (found := look()).status in busy and (left := deadline - monotonic()) > 0:
            if connection.vendor != "sqlite" and not connection.in_atomic_block:
                connection.close()  # Back to the pool.
            flag.wait(min(pause, left))
            flag.clear()
            pause = min(pause * 1.5, SLOWEST_POLL)
        return found
    finally:
        with _lock:
            _waiting[id].remove(flag)
            if not _waiting[id]:
                del _waiting[id]


@receiver(committed)
def _rouse(events: Sequence[Event], **_: Any) -> None:
    for event in events if _waiting else ():
        if event.run_id is None or event.type in _RESTS:
            with _lock:
                for flag in _waiting.get(event.run_id or event.plan_id, ()):  # type: ignore[arg-type]
                    flag.set()
