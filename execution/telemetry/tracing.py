"""Handing finished work to a thread that exports it. This module loads only when the OTEL_ variables are set."""

import atexit
import logging
import threading
from collections import deque
from collections.abc import Sequence
from typing import Any

from django.db import connection
from django.dispatch import receiver

from execution.telemetry import leaving
from execution.telemetry.spans import export
from plans.events import committed
from plans.llm.calls import ModelCall, model_called
from plans.models import Event

log = logging.getLogger(__name__)

_ENDINGS = {
    *("step.completed", "step.failed", "step.cancelled", "step.unknown"),
    *("plan.completed", "plan.failed", "plan.cancelled"),
}
BATCH = 500
#: Seconds for which spans gather before they are sent.
GATHER = 0.5
#: Seconds that a process waits at its exit for the last spans to leave.
PARTING = 5


class Backlog:
    """While the collector is down the oldest are dropped: tracing must cost runs neither time nor memory."""

    def __init__(self) -> None:
        self._ended: deque[Event | ModelCall] = deque(maxlen=50_000)
        self._filled, self._closing, self._lock = threading.Event(), threading.Event(), threading.Lock()
        self._thread = threading.Thread(target=self._serve, name="tracing", daemon=True)

    def add(self, ended: Sequence[Event | ModelCall]) -> None:
        self._ended.extend(ended)
        self._filled.set()
        with self._lock:
            if self._thread.ident is None:
                self._thread.start()
                atexit.register(self.close)
                leaving.connect(self.close)

    def close(self, **_: Any) -> None:
        self._closing.set()
        self._filled.set()
        self._thread.join(PARTING)

    def _serve(self) -> None:
        while self._ended or not self._closing.is_set():
            self._filled.wait()
            self._closing.wait(GATHER)
            self._filled.clear()
            while self._ended:
                try:
                    export([self._ended.popleft() for _ in range(min(BATCH, len(self._ended)))])
                except Exception:
                    log.exception("Spans could not be exported.")
                finally:
                    connection.close()


_backlog = Backlog()


@receiver(committed)
def trace_endings(events: Sequence[Event], **_: Any) -> None:
    if ended := [event for event in events if event.type in _ENDINGS and event.run_id]:
        _backlog.add(ended)


@receiver(model_called)
def trace_call(call: ModelCall, **_: Any) -> None:
    _backlog.add([call])
