"""The worker and beat roles, on threads, so that they can share a process with the web role or have their own."""

import gc
import logging
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event, Thread
from typing import Any

from celery.beat import Service
from celery.worker import state
from django.conf import settings
from django.db import connection
from django.utils.module_loading import import_string

from execution.engine.loop import Engine
from execution.telemetry import leaving
from planner_site.celery import app
from plans.errors import Refusal
from plans.tools.registry import installed

log = logging.getLogger(__name__)

TASK_THREADS = 32


@contextmanager
def worker(name: str = "") -> Iterator[Engine]:
    """The engine, and the Celery worker that nudges it and does the other tasks."""
    installed()  # A tool module that doesn't load stops the start, not the first run.
    # A thread that wants the interpreter back waits this long for a busy one, after every call into the database.
    sys.setswitchinterval(0.001)
    os.environ["CELERY_SKIP_CHECKS"] = "1"
    ready, engine = Event(), Engine(name)
    controller: Any = app.WorkController(
        pool_cls="threads",
        concurrency=TASK_THREADS,
        # The memory broker's consumer takes up to two seconds to notice that it has room again.
        prefetch_multiplier=1 if settings.REDIS_URL else 0,
        ready_callback=lambda _: ready.set(),
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
    )
    engine.start()
    Thread(target=controller.start, name="planner-worker", daemon=True).start()
    ready.wait(10)
    gc.freeze()  # What has loaded stays; the collector needn't pause the engine to walk through it again.
    # Most of what a step allocates is freed by its count. Under full load, a search of all the rest stops every request
    # for a third of a second: this spaces them 20 s apart, at the price of the garbage of that time.
    gc.set_threshold(10_000, 2, 8)
    try:
        yield engine
    finally:
        state.should_stop = 0  # type: ignore[assignment]  # An exit code; the stubs know only None.
        engine.stop()
        controller.pool.executor.shutdown(wait=False, cancel_futures=True)


@contextmanager
def beat() -> Iterator[None]:
    stopping = Event()

    def keep_time() -> None:
        while not stopping.is_set():
            try:
                Service(app, max_interval=1, scheduler_cls=import_string(settings.CELERY_BEAT_SCHEDULER)).start()
            except Exception as error:  # Beat gives up when the database or the broker goes away; we don't.
                log.warning("Beat starts again after: %s", error)
                connection.close()
                stopping.wait(1)

    Thread(target=keep_time, name="planner-beat", daemon=True).start()
    try:
        yield
    finally:
        stopping.set()


def until_signalled() -> None:
    stopping = Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stopping.set())
    connection.close()
    while not stopping.wait(0.2):  # A signal that another thread receives is handled only once this one wakes.
        pass


def stop_at_next_signal() -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_DFL)


def leave() -> None:
    """Python would wait for tasks under way, such as a slow draft. The next worker resumes them."""
    if state.active_requests:
        leaving.send_robust(None)
        logging.shutdown()
        os._exit(0)


def require_broker() -> None:
    if not settings.REDIS_URL:
        raise Refusal("Roles in separate processes need REDIS_URL. For one process, use planner serve.")
