"""Who steers the engine: one thread at a time, always on the same database connection.

Usually it is the engine's own thread. A tool's thread may take the helm when it is free, so that a chain of
quick steps doesn't wait for two threads to wake at every step.
"""

from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Event, Lock
from time import monotonic
from typing import Any

from django.db import DEFAULT_DB_ALIAS, connections

type Message = Callable[[], object]


class Helm:
    def __init__(self) -> None:
        self._messages: deque[Message] = deque()
        self._bell, self._lock = Event(), Lock()
        self._asleep_until = 0.0
        #: Set while the engine's thread lives.
        self._database: Any = None

    def post(self, message: Message, *, ring: bool = True) -> None:
        """From any thread: have this called, in order, by whoever steers next."""
        self._messages.append(message)
        if ring:
            self._bell.set()

    def receive(self) -> None:
        for _ in range(len(self._messages)):
            self._messages.popleft()()

    @contextmanager
    def manned(self) -> Iterator[None]:
        """The engine's thread holds the helm within this, except while it sleeps."""
        with self._lock:
            self._database = connections[DEFAULT_DB_ALIAS]
            self._database.inc_thread_sharing()
            try:
                yield
            finally:
                self._database = None

    def sleep(self, until: float) -> None:
        """Until a message comes, or this time on the monotonic clock."""
        self._asleep_until = until
        self._lock.release()
        self._bell.wait(until - monotonic())
        self._bell.clear()
        self._lock.acquire()

    def steer(self, cycle: Callable[[], float]) -> None:
        """From a tool's thread: make one cycle, which says when the next is due, or else leave it to the engine's."""
        if not self._lock.acquire(blocking=False):
            return self._bell.set()
        own = connections[DEFAULT_DB_ALIAS]
        try:
            if self._database is not None:
                connections[DEFAULT_DB_ALIAS] = self._database
                if cycle() < self._asleep_until:
                    self._bell.set()
        finally:
            connections[DEFAULT_DB_ALIAS] = own
            self._lock.release()
        return None
