"""Kombu's memory broker polls. This one wakes its consumer when a message arrives, and is still while none does."""

from contextlib import suppress
from queue import Empty
from threading import Event
from typing import Any

from kombu.transport import memory

_arrived = Event()


class Channel(memory.Channel):
    def _put(self, queue: str, message: Any, **options: Any) -> None:
        super()._put(queue, message, **options)
        _arrived.set()


class Transport(memory.Transport):
    Channel = Channel
    cycle: Any

    def drain_events(self, connection: Any, timeout: float | None = None, **_: Any) -> None:
        while True:
            _arrived.clear()
            with suppress(Empty):
                self.cycle.get(self._deliver)
                return
            if not _arrived.wait(timeout):
                raise TimeoutError
