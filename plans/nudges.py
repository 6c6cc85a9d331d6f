"""Messages that tell a worker to look at the database."""

import logging
from functools import cached_property, partial
from queue import SimpleQueue
from threading import Thread
from time import sleep
from typing import Any

from celery import signature
from django.db import transaction
from kombu.exceptions import OperationalError

log = logging.getLogger(__name__)


def nudge(task: Any, *args: Any) -> None:
    """Send a task once the transaction commits. A broker that is down only delays the work until the next sweep."""
    transaction.on_commit(lambda: _send(task, *args))


def _send(task: Any, *args: Any) -> None:
    try:
        task.delay(*args)
    except OperationalError as error:
        log.warning("The broker is unreachable, so %s waits for the sweep: %s", task.name, error)


class Nudger:
    """For a task that is wanted often. The caller never waits for the broker, and a burst shares a few messages."""

    #: The first nudge leaves at once. Those that follow wait together for the next message: briefly, or in a burst.
    GATHER_SECONDS, BURST_SECONDS = 0.005, 0.06

    def __init__(self, task_name: str) -> None:
        self._task_name = task_name

    def __call__(self, *ids: str) -> None:
        transaction.on_commit(partial(self._wanted.put, ids))

    @cached_property
    def _wanted(self) -> SimpleQueue[tuple[str, ...]]:
        wanted: SimpleQueue[tuple[str, ...]] = SimpleQueue()
        Thread(target=self._send_all, args=[wanted], name="planner-nudges", daemon=True).start()
        return wanted

    def _send_all(self, wanted: SimpleQueue[tuple[str, ...]]) -> None:
        while True:
            ids = {*wanted.get(), *(id for _ in range(wanted.qsize()) for id in wanted.get())}
            try:
                _send(signature(self._task_name), *ids)
            except Exception:
                log.exception("A nudge for %s was lost.", self._task_name)
            sleep(self.BURST_SECONDS if len(ids) > 1 else self.GATHER_SECONDS)
