"""Threads for tool calls.

`ThreadPoolExecutor` won't do: a thread can't be killed, so a tool that hangs would hold one of its fixed
places for ever, and would stop the process from exiting.
"""

from collections.abc import Callable
from queue import Empty, SimpleQueue
from threading import Lock, Thread

IDLE_SECONDS = 30


class Threads:
    """Runs each job at once, on an idle thread if there is one."""

    def __init__(self) -> None:
        self._idle: list[SimpleQueue[Callable[[], None]]] = []
        self._lock = Lock()

    def run(self, job: Callable[[], None]) -> None:
        with self._lock:
            inbox = self._idle.pop() if self._idle else None
        if inbox is None:
            inbox = SimpleQueue()
            Thread(target=self._work, args=[inbox], name="planner-tool", daemon=True).start()
        inbox.put(job)

    def _work(self, inbox: SimpleQueue[Callable[[], None]]) -> None:
        while True:
            try:
                inbox.get(timeout=IDLE_SECONDS)()
            except Empty:
                with self._lock:
                    if inbox in self._idle:
                        return self._idle.remove(inbox)
                continue  # A job is on its way.
            with self._lock:
                self._idle.append(inbox)
