"""A scratch installation inside this process, with a real Celery worker: on SQLite, or on DATABASE_URL."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from importlib import import_module
from types import SimpleNamespace

import django


@contextmanager
def installation() -> Iterator[SimpleNamespace]:
    """Gives `approved(spec)`, `start(plan)` and `finish(run)`, which act as one user."""
    with tempfile.TemporaryDirectory() as home:
        os.environ.update(PLANNER_HOME=home, DJANGO_SETTINGS_MODULE="planner_site.settings")
        os.environ.update(PLANNER_TOOL_MODULES="benchmarks.workloads")
        django.setup()
        import_module("planner_site.database").prepare_database()

        # Django must be set up before anything imports a model.
        from django.contrib.auth.models import User

        from execution.runs import start_run
        from execution.waiting import wait_for_run
        from planner_site.server.background import worker
        from plans.access import Actor
        from plans.review import approve_plan, create_plan

        by = Actor(User.objects.create(username="bench", is_superuser=True))
        with worker():
            yield SimpleNamespace(
                approved=lambda spec: approve_plan(create_plan(by.namespace(), spec, by=by), 1, by=by),
                start=partial(start_run, by=by),
                finish=partial(wait_for_run, seconds=300),
            )
