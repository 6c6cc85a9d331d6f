"""The engine's loop.

It claims runs that are due, gives each a turn when something has happened to it, commits all those turns in
one transaction and only then starts their calls. Only the thread at the helm touches a driver.
"""

import logging
import os
import socket
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import timedelta
from functools import partial
from math import inf
from threading import Thread
from time import monotonic, sleep
from typing import ClassVar
from uuid import UUID, uuid4

from django.conf import settings
from django.db import connection, connections
from django.db.models import F
from django.utils import timezone

from execution import changes
from execution.engine import journal
from execution.engine.attempts import guarded
from execution.engine.driver import Driver
from execution.engine.flights import Flight
from execution.engine.helm import Helm
from execution.engine.journal import OUTAGE
from execution.engine.threads import Threads
from execution.models import Run, Worker
from execution.rules.calls import Result
from execution.rules.records import Note
from plans.heartbeat import lease_end
from plans.models import Namespace
from plans.tools.registry import tools_for

log = logging.getLogger(__name__)

TICK = 0.25
CLAIM_AT_ONCE = 100
#: A wide run starts in waves, so that its first calls don't wait for the records of its last.
START_AT_ONCE = 50
#: When stopping: how long calls that can be repeated get to finish, and how long writes get.
READ_GRACE, WRITE_GRACE = 5.0, 25.0
type Launch = tuple[Driver, Flight]


class Engine:
    #: The engine that this process's nudges go to.
    current: ClassVar[Engine | None] = None

    def __init__(self, name: str = "", *, sweeps: bool = True) -> None:
        """One that `sweeps` takes any run that is due; another takes those offered, if no such engine is alive."""
        self.name = name or f"{socket.gethostname()[:60]}:{os.getpid()}:{uuid4().hex[:6]}"
        self.sweeps = sweeps
        self.drivers: dict[UUID, Driver] = {}
        self._helm = Helm()
        self._threads = Threads()
        self._touched: set[Driver] = set()
        self._offered: set[UUID] = set()
        self._tick_at = self._beat_at = 0.0
        #: No driver wants a turn before this, so that most cycles needn't ask each one.
        self._wake_at = 0.0
        self._stop_at: float | None = None
        self._thread = Thread(target=self._live, name="planner-engine", daemon=True)

    def start(self) -> None:
        Engine.current = self
        self._thread.start()

    def offer(self, *run_ids: UUID) -> None:
        """From any thread: these runs may have something to do."""
        self._helm.post(lambda: self._offered.update(run_ids))

    def stop(self, grace: float = WRITE_GRACE) -> None:
        """Start nothing more, let calls in flight finish within `grace`, and hand every run over."""
        self._helm.post(partial(self._leave, grace))
        self._thread.join(grace + 10)
        if Engine.current is self:
            Engine.current = None

    def _live(self) -> None:
        with self._helm.manned():
            while self._stop_at is None or (self.drivers and monotonic() < self._stop_at):
                self._helm.sleep(min(self._wake_at, self._tick_at))
                self._steer()
            with suppress(*OUTAGE):  # Without a database the leases run out by themselves.
                release_leases(self.name)
            connection.close()

    def _steer(self, kept: list[Launch] | None = None) -> float:
        try:
            self.cycle(kept)
        except Exception as error:
            log.warning("The engine will try again: %s", error, exc_info=not isinstance(error, OUTAGE))
            for driver in self.drivers.values():
                driver.refused()
            self._wake_at = 0
            connection.close()
            sleep(TICK)
        return min(self._wake_at, self._tick_at)

    def cycle(self, kept: list[Launch] | None = None) -> None:
        """Given `kept`, one of the calls that start is put there, for the caller to make."""
        self._helm.receive()
        now = monotonic()
        room = settings.PLANNER_THREADS - sum(len(driver.flights.out) for driver in self.drivers.values())
        if now >= self._tick_at or self._offered:
            self._look(now >= self._tick_at, room)
        if self._wake_at <= now:
            wakes = {driver: driver.wake_at for driver in self.drivers.values()}
            self._touched.update(driver for driver, at in wakes.items() if at <= now)
            self._wake_at = min((at for at in wakes.values() if at > now), default=inf)
        touched = [driver for driver in self._touched if self.drivers.get(driver.id) is driver]
        self._touched = set()
        if stale := [driver for driver in touched if driver.stale]:
            self._load(stale, Run.objects.filter(pk__in=[driver.id for driver in stale]))
        turns = []
        for place, driver in enumerate(touched):
            if driver.id in self.drivers:
                with self._answerable(driver):
                    # A fair share, so that one wide run doesn't take every thread that is left.
                    share = max(room // (len(touched) - place), min(room, 1))
                    turns.append((driver, driver.turn(min(share, START_AT_ONCE))))
                    room -= driver.starting
        self._commit(turns, kept)
        self._wake_at = min([self._wake_at, *(driver.wake_at for driver, _ in turns if driver.id in self.drivers)])

    def _look(self, tick: bool, room: int) -> None:
        """Notice what people did to our runs, and claim more."""
        offered, self._offered, self._wake_at = self._offered, set(), 0
        if tick:
            self._tick_at = monotonic() + TICK
            self._beat()
        if mine := list(self.drivers if tick else offered & self.drivers.keys()):
            held = Run.objects.filter(worker=self.name, due_at__lte=lease_end())
            seen = dict((held if tick else held.filter(pk__in=mine)).values_list("pk", "last_seq"))
            for driver in map(self.drivers.__getitem__, mine):
                driver.stale = driver.stale or seen.get(driver.id) != driver.run.last_seq
        wanted = offered - self.drivers.keys()
        if self._stop_at is not None or room <= 0:
            return
        if not self.sweeps:
            if wanted and not Worker.objects.alive().exists() and journal.any_due():
                self._claim(wanted)
        elif wanted or (tick and journal.any_due()):
            self._claim()

    def _beat(self) -> None:
        if self.sweeps and monotonic() >= self._beat_at:
            Worker(self.name, timezone.now()).save()
            if not self._beat_at:
                Worker.objects.filter(seen_at__lt=timezone.now() - timedelta(hours=1)).delete()
            self._beat_at = monotonic() + settings.PLANNER_LEASE_SECONDS / 5

    def _claim(self, only: Collection[UUID] = ()) -> None:
        # One of ours whose lease ran out during an outage is renewed instead, with its calls still in flight.
        now = timezone.now()
        spared = [id for id, driver in self.drivers.items() if driver.may_have_lapsed(now)]
        runs = journal.claim(self.name, now, CLAIM_AT_ONCE, only, spared)
        for run in runs:
            if earlier := self.drivers.get(run.pk):  # Another worker has held it in between.
                self._drop(earlier)
            self.drivers[run.pk] = Driver(run, self._emit)
        if runs:
            self._load([self.drivers[run.pk] for run in runs], runs)
        if len(runs) == CLAIM_AT_ONCE:
            self._tick_at = 0

    def _load(self, drivers: Sequence[Driver], runs: Iterable[Run]) -> None:
        found = {run.pk: run for run in runs}
        namespaces = Namespace.objects.in_bulk({run.namespace_id for run in found.values()})
        tools = {pk: tools_for(namespace) for pk, namespace in namespaces.items()}
        for driver in drivers:
            run = found.get(driver.id)
            if run is None or run.lease_number != driver.lease_number or run.due_at is None:
                self._drop(driver)
            else:
                with self._answerable(driver):
                    driver.load(run, namespaces[run.namespace_id], tools[run.namespace_id])

    def _commit(self, turns: Sequence[tuple[Driver, journal.Change | None]], kept: list[Launch] | None) -> None:
        try:
            if batch := [change for _, change in turns if change]:
                journal.write(batch)
        except OUTAGE:
            raise
        except Exception as error:  # One run's data is at fault, and the others mustn't pay for it.
            if len(turns) == 1:
                return self._abort(turns[0][0], error)
            for turn in turns:
                self._commit([turn], kept)
            return None
        for driver, change in turns:
            if change and not change.accepted:
                driver.refused()
                continue
            for flight in (flights := driver.committed()):
                if kept == []:
                    kept.append((driver, flight))
                else:
                    self._threads.run(partial(self._fly, driver, flight))
            if driver.released:
                self._drop(driver)
            elif driver.starved:
                self._touched.add(driver)
                if len(flights) >= START_AT_ONCE:
                    self._wake_at = 0  # Its next wave needn't wait for a call to end.
        return None

    def _fly(self, driver: Driver, flight: Flight) -> None:
        kept = [(driver, flight)]
        while kept:
            driver, flight = kept.pop()
            # A process that was frozen between the commit and here may have been succeeded since.
            safe = monotonic() < driver.safe_until
            result = guarded(partial(flight.work, flight.context)) if safe else Result("lapsed")
            connections.close_all()
            # Among others, waiting for the engine's thread lets results share a commit.
            alone = len(self.drivers) == len(driver.flights.out) == 1 and self._stop_at is None
            self._helm.post(partial(self._land, driver, flight, result), ring=not alone)
            if alone:
                self._helm.steer(partial(self._steer, kept))

    def _land(self, driver: Driver, flight: Flight, result: Result) -> None:
        driver.flights.land(flight, result)
        self._touched.add(driver)

    def _emit(self, driver: Driver, note: Note) -> None:
        self._helm.post(partial(driver.notes.append, note))
        self._helm.post(lambda: self._touched.add(driver))

    def _leave(self, grace: float) -> None:
        self._stop_at = monotonic() + grace
        for driver in self.drivers.values():
            driver.leaving = True
            driver.flights.hurry(READ_GRACE)
            self._touched.add(driver)

    def _drop(self, driver: Driver) -> None:
        driver.safe_until = 0
        driver.flights.signal_cancel()
        self.drivers.pop(driver.id, None)

    @contextmanager
    def _answerable(self, driver: Driver) -> Iterator[None]:
        try:
            yield
        except OUTAGE:
            raise
        except Exception as error:
            self._abort(driver, error)

    def _abort(self, driver: Driver, error: Exception) -> None:
        log.error("Run %s can't be driven.", driver.id, exc_info=error)
        self._drop(driver)
        changes.abort(driver.id, driver.lease_number, f"Planner could not go on: {type(error).__name__}: {error}")


def release_leases(worker: str) -> None:
    """Let others take the runs of a worker that is known to have stopped, without waiting for the leases to end."""
    held = Run.objects.filter(due_at__isnull=False, worker=worker)
    held.update(worker="", due_at=timezone.now(), lease_number=F("lease_number") + 1)
    Worker.objects.filter(name=worker).delete()
