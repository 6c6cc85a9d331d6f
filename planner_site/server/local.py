"""Letting a command do its own work when no server is there to do it."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings

from execution import tasks  # noqa: F401  Only a task that has been declared can run in this process.
from execution.engine.loop import Engine
from execution.models import Worker
from planner_site.celery import app


@contextmanager
def working() -> Iterator[None]:
    """Inside, drafts and the runs that this process starts or waits for make progress, with or without a worker."""
    if Engine.current is not None:
        yield
        return
    # The memory broker reaches nobody outside this process.
    app.conf.CELERY_TASK_ALWAYS_EAGER = not (settings.REDIS_URL and Worker.objects.alive().exists())
    engine = Engine(sweeps=False)
    engine.start()
    try:
        yield
    finally:
        engine.stop()
        app.conf.CELERY_TASK_ALWAYS_EAGER = False
