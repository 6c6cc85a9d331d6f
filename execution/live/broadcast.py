"""Telling web processes which runs have new events. Any of it may be lost: the hub also polls."""

import asyncio
import logging
import threading
from collections.abc import Sequence
from functools import cache
from queue import SimpleQueue
from typing import Any
from uuid import UUID

from channels.layers import channel_layers
from django.conf import settings
from django.dispatch import receiver

from execution.live.hub import POLL_SECONDS, REST_SECONDS, hub
from plans.events import committed
from plans.models import Event

log = logging.getLogger(__name__)

GROUP = "runs"
#: The calls that a commit starts get the interpreter before its broadcast does.
HEAD_START = 0.003
_listener: asyncio.Task[None] | None = None


@receiver(committed)
def announce(events: Sequence[Event], **_: Any) -> None:
    """Runs on the engine's thread after every commit, so it only hands over."""
    if settings.REDIS_URL or hub.viewers:
        tell = _outbox().put if settings.REDIS_URL else hub.nudge
        for run_id in {event.run_id for event in events}:
            if run_id:
                tell(run_id)


def listen() -> None:
    """Have other processes' broadcasts reach this process's hub, from now on."""
    global _listener
    if settings.REDIS_URL and (_listener is None or _listener.done()):
        _listener = asyncio.create_task(_receive())


@cache
def _outbox() -> SimpleQueue[UUID]:
    outbox: SimpleQueue[UUID] = SimpleQueue()
    threading.Thread(target=lambda: asyncio.run(_send(outbox)), name="broadcast", daemon=True).start()
    return outbox


async def _send(outbox: SimpleQueue[UUID]) -> None:
    layer = channel_layers["default"]
    while True:
        first = outbox.get()
        await asyncio.sleep(HEAD_START)
        runs = {first, *(outbox.get() for _ in range(outbox.qsize()))}  # This loop has nothing else to do.
        try:
            async with asyncio.timeout(POLL_SECONDS):
                await layer.group_send(GROUP, {"type": "nudge", "runs": [run_id.hex for run_id in runs]})
        except Exception as error:
            log.info("A broadcast was lost: %r", error)
        await asyncio.sleep(2 * REST_SECONDS)


async def _receive() -> None:
    layer = channel_layers["default"]
    while True:
        try:
            channel = await layer.new_channel()
            await layer.group_add(GROUP, channel)
            while True:
                for run_id in (await layer.receive(channel))["runs"]:
                    hub.nudge(UUID(run_id))
        except Exception as error:
            log.warning("Live pages poll until Redis is back: %r", error)
            await asyncio.sleep(5 * POLL_SECONDS)
