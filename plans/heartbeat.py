"""Keeping leases alive while their holders wait on the network."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from threading import Lock, Thread

from django.conf import settings
from django.db import Error, connection
from django.utils import timezone

log = logging.getLogger(__name__)


def lease_end() -> datetime:
    return timezone.now() + timedelta(seconds=settings.PLANNER_LEASE_SECONDS)


class Heartbeat[K]:
    """One thread renews all the leases of a kind that this process holds, and ends when there are none."""

    def __init__(self, renew: Callable[[list[K]], object]) -> None:
        self._renew = renew
        self._held: list[K] = []
        self._lock = Lock()
        self._beating = False

    @contextmanager
    def holding(self, key: K) -> Iterator[None]:
        with self._lock:
            self._held.append(key)
            if not self._beating:
                Thread(target=self._beat, name="heartbeat", daemon=True).start()
                self._beating = True
        try:
            yield
        finally:
            with self._lock:
                self._held.remove(key)

    def _beat(self) -> None:
        while True:
            time.sleep(settings.PLANNER_LEASE_SECONDS / 4)
            with self._lock:
                if not (held := list(self._held)):
                    self._beating = False
                    return
            try:
                self._renew(held)
            except Error as error:
                log.warning("Leases could not be renewed: %s", error)
            finally:
                connection.close()
