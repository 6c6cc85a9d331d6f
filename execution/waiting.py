"""Holding a caller until a run or a plan stops being busy."""

from collections.abc import Callable, Sequence
from threading import Event as Flag
from threading import Lock
from time import monotonic
from typing import Any
from uuid import UUID

from django.db import connection
from django.dispatch import receiver

from execution.engine.loop import Engine
from execution.models import Run
from plans.events import committed
from plans.models import Event, Plan
from plans.pooling import release_connection
from plans.rows import fetch

#: Whether a wait is over, given a row with the columns that are polled.
type Over = Callable[[Any], bool]
#: Another process's commits raise no signal here, so the database is asked too: soon at first, then less often.
FIRST_POLL, SLOWEST_POLL = 0.02, 0.2
#: The most of its time that a process spends on asking, however many callers wait.
POLL_SHARE = 0.03
#: One poll serves all, so the more callers there are, the less often each has to wake.
PAUSE_PER_CALLER = 0.005
_RESTS = frozenset({"plan.completed", "plan.failed", "plan.cancelled", "run.waiting", "run.paused"})


class Waiters[R: (Run, Plan)]:
    def __init__(self, model: type[R], *columns: str) -> None:
        self._model: Any = model
        self._columns = columns
        self._flags: dict[UUID, dict[Flag, Over]] = {}
        self._lock, self._poll_at, self._count = Lock(), 0.0, 0

    def wait(
        self, id: UUID, seconds: float, over: Over, stop: Flag | None, meanwhile: Callable[[], None] = lambda: None
    ) -> R:
        deadline, flag, pause = monotonic() + seconds, Flag(), FIRST_POLL

        def left() -> float:
            return 0 if stop and stop.is_set() else deadline - monotonic()

        with self._lock:
            self._flags.setdefault(id, {})[flag] = over
            self._count += 1
        try:
            while not over(found := fetch(self._model, id)) and left() > 0:
                while left() > 0:
                    meanwhile()
                    pause = max(pause, self._count * PAUSE_PER_CALLER)
                    if connection.vendor != "sqlite" or pause >= SLOWEST_POLL:
                        release_connection()  # Hundreds would use up the pool, or the process's open files.
                    if flag.wait(min(pause, left())):
                        break
                    self._poll()
                    pause = min(pause * 1.5, SLOWEST_POLL)
                flag.clear()
            return found
        finally:
            with self._lock:
                self._count -= 1
                del self._flags[id][flag]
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
            flags, self._poll_at = {id: dict(each) for id, each in self._flags.items()}, began + 1
        rows = self._model.objects.filter(pk__in=flags).order_by().values_list("id", *self._columns, named=True)
        found = {row.id: row for row in rows}
        self._poll_at = began + min((monotonic() - began) / POLL_SHARE, 1)
        for id, each in flags.items():
            for flag, over in each.items():
                if id not in found or over(found[id]):
                    flag.set()


_runs, _plans = Waiters(Run, "status", "last_seq"), Waiters(Plan, "status")


def wait_for_run(run: Run, seconds: float, stop: Flag | None = None, *, after: int | None = None) -> Run:
    """Wait until it is neither queued nor running or, given `after`, until it has an event past that number."""

    def over(row: Any) -> bool:
        return row.status not in Run.BUSY if after is None else row.last_seq > after or row.status in Run.ENDED

    def offer() -> None:
        if Engine.current and not Engine.current.sweeps:
            Engine.current.offer(run.pk)

    return _runs.wait(run.pk, seconds, over, stop, offer)


def wait_for_plan(plan: Plan, seconds: float, stop: Flag | None = None) -> Plan:
    return _plans.wait(plan.pk, seconds, lambda row: row.status != Plan.Status.DRAFTING, stop)


@receiver(committed)
def _rouse(events: Sequence[Event], **_: Any) -> None:
    for event in events:
        if event.run_id is None:
            _plans.rouse(event.plan_id)
        elif event.type in _RESTS:
            _runs.rouse(event.run_id)
