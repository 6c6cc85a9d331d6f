"""Sends each watched run's events to this process's viewers: in order, once each, and only ever from the database.

Viewers who have seen the same events share one query, so two hundred cost about what one does.
"""

import asyncio
import json
import logging
from collections import defaultdict
from collections.abc import Awaitable, Callable, Collection
from contextlib import suppress
from dataclasses import dataclass
from time import monotonic
from uuid import UUID

from channels.db import database_sync_to_async
from django.db import Error

from execution.models import Run
from plans.models import Event
from plans.rows import select

log = logging.getLogger(__name__)

BATCH = 500
#: How long an event whose nudge was lost can go unnoticed.
POLL_SECONDS = 1.0
#: A run that commits thousands of times a second is read in batches, and keeps the processor.
REST_SECONDS = 0.015

type Place = tuple[UUID, int]


@dataclass(eq=False)
class Viewer:
    run_id: UUID
    seen: int
    send: Callable[[str], Awaitable[None]]


class Hub:
    """All but `nudge` runs on the server's event loop."""

    def __init__(self) -> None:
        self.viewers: dict[UUID, set[Viewer]] = {}
        self._nudged: set[UUID] = set()
        self._wake = asyncio.Event()
        self._pump: asyncio.Task[None] | None = None

    def join(self, viewer: Viewer) -> None:
        if self._pump is None:
            self._wake = asyncio.Event()
            self._pump = asyncio.create_task(self._serve())
        self.viewers.setdefault(viewer.run_id, set()).add(viewer)
        self._nudged.add(viewer.run_id)
        self._wake.set()

    def leave(self, viewer: Viewer) -> None:
        self.viewers[viewer.run_id].discard(viewer)
        if not self.viewers[viewer.run_id]:
            del self.viewers[viewer.run_id]
        if not self.viewers and self._pump:
            self._pump.cancel()
            self._pump = None

    def nudge(self, run_id: UUID) -> None:
        """Say, from any thread, that a run has new events."""
        if run_id in self.viewers and run_id not in self._nudged and (pump := self._pump):
            self._nudged.add(run_id)
            pump.get_loop().call_soon_threadsafe(self._wake.set)

    async def _serve(self) -> None:
        next_poll = monotonic() + POLL_SECONDS
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(max(0, next_poll - monotonic())):
                    await self._wake.wait()
            self._wake.clear()
            due = {self._nudged.pop() for _ in range(len(self._nudged))}
            try:
                if monotonic() >= next_poll:
                    next_poll = monotonic() + POLL_SECONDS
                    for run_id, last in await _last_numbers(list(self.viewers)):
                        if any(viewer.seen < last for viewer in self.viewers.get(run_id, ())):
                            due.add(run_id)
                await self._deliver(due)
            except Error as error:
                log.warning("Live events wait for the database: %s", error)
            await asyncio.sleep(REST_SECONDS)

    async def _deliver(self, run_ids: set[UUID]) -> None:
        waiting: dict[Place, list[Viewer]] = defaultdict(list)
        for run_id in run_ids:
            for viewer in self.viewers.get(run_id, ()):
                waiting[run_id, viewer.seen].append(viewer)
        for (run_id, seen), texts in (await _events_after(waiting) if waiting else {}).items():
            for viewer in waiting[run_id, seen]:
                viewer.seen = seen + len(texts)  # A run's events are numbered without gaps.
                await self._send(viewer, texts)
            if len(texts) == BATCH:
                self.nudge(run_id)

    async def _send(self, viewer: Viewer, texts: list[str]) -> None:
        # Whatever a server raises for a socket that has just closed, the other viewers must not lose their pump.
        try:
            for text in texts:
                await viewer.send(text)
        except Exception as error:
            log.debug("A viewer has gone: %s", error)
        await asyncio.sleep(0)


@database_sync_to_async
def _last_numbers(run_ids: list[UUID]) -> list[Place]:
    return list(Run.objects.filter(pk__in=run_ids).values_list("pk", "last_seq"))


@database_sync_to_async
def _events_after(places: Collection[Place]) -> dict[Place, list[str]]:
    following = f"run_id = %s AND seq > %s ORDER BY seq LIMIT {BATCH}"
    return {place: [json.dumps(event.as_dict()) for event in select(Event, following, place)] for place in places}


hub = Hub()
