"""Holding a caller until a run or a plan stops being busy."""

from collections.abc import Callable, Sequence
from threading import Event as Flag
from threading import Lock
from time import monotonic
from typing import Any, Generic, TypeVar
from uuid import UUID

from django.db import connection
from django.dispatch import receiver

from execution.engine.loop import Engine
from execution.models import Run
from plans.events import committed
from plans.models import Event, Plan

R = TypeVar("R", Run, Plan)
#: Another process's commits raise no signal here, so the database is asked too: soon at first, then less often.
FIRST_POLL, SLOWEST_POLL = 0.02, 0.2
#: The most of its time that a process spends on asking, however many callers wait.
POLL_SHARE = 0.03
_RESTS = frozenset({"plan.completed", "plan.failed", "plan.cancelled", "run.waiting", "run.paused"})


class Waiters(Generic[R]):
    def __init__(self, model: type[R], busy: Sequence[str]) -> None:
        self._rows: Any = model.objects
        self._busy = busy
        self._flags: dict[UUID, set[Flag]] = {}
        self._lock, self._poll_at = Lock(), 0.0

    def wait(self, id: UUID, seconds: float, meanwhile: Callable[[], None] = lambda: None) -> R:
        deadline, flag, pause = monotonic() + seconds, Flag(), FIRST_POLL
        with self._lock:
            self._flags.setdefault(id, set()).add(flag)
        try:
            while (found := self._rows.get(pk=id)).status in self._busy and monotonic() < deadline:
                while (left := deadline - monotonic()) > 0:
                    meanwhile()
                    if connection.vendor != "sqlite" and not connection.in_atomic_block:
                        connection.close()  # Back to the pool.
                    if flag.wait(min(pause, left)):
                        break
                    self._poll()
                    pause = min(pause * 1.5, SLOWEST_POLL)
                flag.clear()
            return found
        finally:
            with self._lock:
                self._flags[id].remove(flag)
                if not self._flags[id]:
                    del self._flags[id]

    def rouse(self, id: UUID | None) -> None:
        with self._lock:
            for flag in self._flags.get(id, ()) if id else ():
                flag.set()

    def _poll(self) -> None:
        """One query, for everyone who waits."""
        with self._lock:
            if (began := monotonic()) < self._poll_at:
                return
            ids, self._poll_at = set(self._flags), began + 1
        busy = set(self._rows.filter(pk__in=ids, status__in=self._busy).order_by().values_list("pk", flat=True))
        self._poll_at = began + min((monotonic() - began) / POLL_SHARE, 1)
        for id in ids - busy:
            self.rouse(id)


_runs, _plans = Waiters(Run, Run.BUSY), Waiters(Plan, [Plan.Status.DRAFTING])


def wait_for_run(run: Run, seconds: float) -> Run:
    def offer() -> None:
        if Engine.current and not Engine.current.sweeps:
            Engine.current.offer(run.pk)

    return _runs.wait(run.pk, seconds, offer)


def wait_for_plan(plan: Plan, seconds: float) -> Plan:
    return _plans.wait(plan.pk, seconds)


@receiver(committed)
def _rouse(events: Sequence[Event], **_: Any) -> None:
    for event in events:
        if event.run_id is None:
            _plans.rouse(event.plan_id)
        elif event.type in _RESTS:
            _runs.rouse(event.run_id)
